// An engine earns its use on this device: the PyTorch fixture, then steps at the wanted size.
import { messageOf } from "../errors";
import type { Attempt, Case, Oracle } from "../generated/core";
import { type CaseReport, checkCase } from "../parity/check";
import type { Network } from "../run/network";
import type { Backend, Engine } from "./engine";
import { type LoadedEngine, loadEngine } from "./load";
import { pipelined } from "./pipelined";
import { Trial } from "./trial";

/** An attempt, with the part of its cost that depends on how often a run waits for the device. */
export interface Qualification extends Attempt {
  readBackMs?: number;
}

const passedFixture = new WeakSet<Engine>();

/** Hold an engine against the reference: on the built-in fixture, unless cases are given. */
export async function parity(backend: Backend, cases?: Case[], cores = 1): Promise<CaseReport[]> {
  const [engine, reports] = [await loadEngine(backend), [] as CaseReport[]];
  for (const probed of cases ?? (await fixture()).cases) {
    const check = (checked: Engine) => checkCase(checked, probed, cores);
    reports.push(await (backend === "webgpu" ? pipelined(engine, check) : check(engine)));
  }
  return reports;
}

async function fixture(): Promise<Oracle> {
  return (await import("../generated/fixture.json")).default as Oracle;
}

/** A backend's engine, once it has passed the fixture. A replaced device has to pass again. */
export async function trustedEngine(backend: Backend): Promise<LoadedEngine> {
  const engine = await loadEngine(backend);
  for (const { name, failures } of passedFixture.has(engine) ? [] : await parity(backend)) {
    if (failures.length) throw new Error(`it disagrees with PyTorch: ${name}, ${failures[0]}`);
  }
  passedFixture.add(engine);
  return engine;
}

/** The first network is trained and timed. The others only have to fit. */
export async function qualify(
  backend: Backend,
  networks: Network[],
  cores = 1,
): Promise<Qualification> {
  const began = performance.now();
  const attempt: Qualification = { backend, passed: false, reason: "", step_ms: null, seconds: 0 };
  try {
    const engine = await trustedEngine(backend);
    for (const network of networks.slice(1)) (await engine.create(network)).dispose();
    const trial = new Trial(networks[0]);
    if (backend !== "cpu") {
      const actual = await trial.stepped(engine);
      // A browser that cannot run the CPU engine may still use its GPU.
      const cpu = await loadEngine("cpu").catch(() => null);
      if (cpu) trial.compare(actual, await trial.stepped(cpu));
    }
    attempt.step_ms = await trial.stepMs(engine, cores);
    attempt.readBackMs = engine.readBackMs;
    attempt.passed = true;
    attempt.reason = "matches PyTorch and trains at this size";
  } catch (error) {
    attempt.reason = messageOf(error);
  }
  return { ...attempt, seconds: (performance.now() - began) / 1000 };
}
