// Choosing one engine for a whole plan.
import type { Backend } from "../engines/engine";
import type { Attempt } from "../generated/core";
import type { Network } from "../run/network";
import { withWorker } from "./pool";

export type BackendChoice = Backend | "auto";
export const BACKEND_CHOICES: BackendChoice[] = ["auto", "cpu", "webgpu", "webgl"];

export interface Choice {
  backend: Backend;
  attempts: Attempt[];
  /** Of the largest network. */
  stepMs: number;
}

const passed = new Map<string, Attempt>();

/** Rejects, with each attempt's reason, if no engine can train these networks. */
export async function chooseEngine(choice: BackendChoice, networks: Network[]): Promise<Choice> {
  const backend = choice === "auto" ? "cpu" : choice;
  const network = networks.reduce((a, b) => (b.parameters > a.parameters ? b : a));
  const key = JSON.stringify([backend, network.batchSize, network.layers.map((l) => l.offset)]);
  const attempt = passed.get(key) ?? (await withWorker((api) => api.qualify(backend, network)));
  if (!attempt.passed) throw new Error(`backend: ${backend} cannot run here: ${attempt.reason}`);
  passed.set(key, attempt);
  return { backend, attempts: [attempt], stepMs: attempt.step_ms ?? 0 };
}
