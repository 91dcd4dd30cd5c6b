// An engine earns its use on this device: the PyTorch fixture, then steps at the wanted size.
import { messageOf } from "../errors";
import type { Attempt, Oracle } from "../generated/core";
import { checkCase } from "../parity/check";
import { branchesOf, classesOf, type Network } from "../run/network";
import { uniform } from "../run/streams";
import type { Backend, Engine } from "./engine";
import { loadEngine } from "./load";

const TIMING_MS = 25;
const passedFixture = new WeakSet<Engine>();

export async function fixture(): Promise<Oracle> {
  return (await import("../generated/fixture.json")).default as Oracle;
}

export async function qualify(backend: Backend, network: Network): Promise<Attempt> {
  const began = performance.now();
  const attempt = { backend, passed: false, reason: "", step_ms: null as number | null };
  try {
    const engine = await loadEngine(backend);
    for (const probed of passedFixture.has(engine) ? [] : (await fixture()).cases) {
      const [failure] = (await checkCase(engine, probed)).failures;
      if (failure) throw new Error(`it disagrees with PyTorch: ${probed.name}, ${failure}`);
    }
    passedFixture.add(engine);
    attempt.step_ms = await trialStepMs(engine, network);
    attempt.passed = true;
    attempt.reason = "matches PyTorch and trains at this size";
  } catch (error) {
    attempt.reason = messageOf(error);
  }
  return { ...attempt, seconds: (performance.now() - began) / 1000 };
}

/** Train on made-up examples, a fifth of whose inputs are not zero, as in MNIST. */
async function trialStepMs(engine: Engine, wanted: Network): Promise<number> {
  // The user's rate may diverge, and that is no fault of the engine.
  const network = { ...wanted, layers: wanted.layers.map((layer) => ({ ...layer, lr: 1e-9 })) };
  const { batchSize, layers } = network;
  const Features = network.dtype === "uint8" ? Uint8Array : Float32Array;
  const features = new Features(batchSize * layers[0].inputs).map((_, i) => +(uniform(1, i) < 0.2));
  const labels = new Uint16Array(batchSize).map((_, i) => i % classesOf(network));
  const weights = new Float32Array(network.parameters);
  for (const { inputs, outputs, offset } of layers) {
    const [end, root] = [offset + outputs * (inputs + 1), Math.sqrt(inputs)];
    for (let i = offset; i < end; i++) weights[i] = (2 * uniform(2, i) - 1) / root;
  }
  const examples = { features, labels };
  const model = await engine.create(network);
  try {
    await model.setWeights(weights);
    let fastest = Number.POSITIVE_INFINITY;
    for (let steps = 1, elapsed = 0; steps <= 2 || elapsed < TIMING_MS / 2; steps *= 2) {
      const began = performance.now();
      const losses = await model.train(examples, {
        order: new Uint32Array(steps * batchSize).map((_, i) => i % batchSize),
        gains: new Float32Array(steps * branchesOf(network)).fill(1),
        dropoutSeeds: new Uint32Array(steps),
      });
      elapsed = performance.now() - began;
      if (!losses.every((loss) => loss > 0 && Number.isFinite(loss))) {
        throw new Error(`a trial step at this size gave the loss ${losses[0]}`);
      }
      if (elapsed > 0) fastest = Math.min(fastest, elapsed / steps);
    }
    return fastest;
  } finally {
    model.dispose();
  }
}
