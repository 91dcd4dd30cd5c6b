// Checking every engine on this device, whether or not `auto` would try it.
import type { Backend } from "../engines/engine";
import type { Qualification } from "../engines/qualify";
import { messageOf } from "../errors";
import type { Network } from "../run/network";
import { probeAdapter, timingKey } from "./choose";
import { withWorker } from "./pool";
import { rememberTiming } from "./timings";

export interface EngineCheck extends Qualification {
  /** Empty for the CPU, and where no adapter was found. */
  adapter: string;
  software: boolean;
  /** Against the PyTorch fixture, if it could be run. */
  parity: { tensors: number; failures: number; worstValue: number; worstNorm: number } | null;
}

/** Never rejects. The fresh timing replaces the one that `auto` remembers for a single run. */
export async function checkEngine(
  backend: Backend,
  network: Network,
  cores: number,
): Promise<EngineCheck> {
  const began = performance.now();
  const check: EngineCheck = {
    ...{ backend, passed: false, reason: "", seconds: 0, step_ms: null },
    ...{ adapter: "", software: false, parity: null },
  };
  try {
    if (backend !== "cpu") {
      const found = await probeAdapter(backend);
      if ("problem" in found) throw new Error(found.problem);
      Object.assign(check, { adapter: found.name, software: found.software });
    }
    await withWorker(async (api) => {
      const reports = await api.parity(backend);
      check.parity = {
        tensors: reports.reduce((sum, report) => sum + report.tensors, 0),
        failures: reports.reduce((sum, report) => sum + report.failures.length, 0),
        worstValue: Math.max(...reports.map((report) => report.worstValue)),
        worstNorm: Math.max(...reports.map((report) => report.worstNorm)),
      };
      Object.assign(check, await api.qualify(backend, [network], cores));
    });
  } catch (error) {
    check.reason = messageOf(error);
  }
  rememberTiming(timingKey(backend, check.adapter, network, cores), check);
  return { ...check, seconds: (performance.now() - began) / 1000 };
}
