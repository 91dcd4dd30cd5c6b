// The lab without its user interface. The page offers this module as `depthlab`.
import { proxy } from "comlink";
import type { Selection } from "./data/dataset";
import { manifestOf, shardSource } from "./data/library";
import type { Backend } from "./engines/engine";
import type { Case, RunRecord } from "./generated/core";
import type { CaseReport } from "./parity/check";
import type { BackendChoice } from "./pool/choose";
import { openPlan, type RunOptions } from "./pool/plan";
import { withWorker } from "./pool/pool";
import type { Network } from "./run/network";
import type { PoolName } from "./run/spec";

export { addDataset, manifestOf, removeDataset } from "./data/library";
export { checkSpec, openPlan, specNetwork } from "./pool/plan";

/** Train one spec, which may also name a `backend`. Rejects a bad spec or an unusable backend. */
export async function run(
  fields: { backend?: BackendChoice } = {},
  options: RunOptions = {},
): Promise<RunRecord> {
  if (typeof fields !== "object" || Array.isArray(fields)) {
    throw new Error("a spec is an object of fields");
  }
  const { backend, ...spec } = fields;
  return (await (await openPlan([spec], backend)).run(spec, options)).record;
}

/** The examples that a run of this size would use. */
export function examples(
  dataset: string,
  pool: PoolName,
  size: number,
  signal = new AbortController().signal,
): Promise<Selection> {
  const source = proxy(shardSource(dataset, signal));
  return withWorker((api) => api.select(manifestOf(dataset), pool, size, source));
}

/** For each mask of kept branches, the logits of all examples, computed on the CPU. */
export function infer(
  network: Network,
  weights: Float32Array,
  features: Uint8Array | Float32Array,
  masks: boolean[][],
  signal?: AbortSignal,
): Promise<Float32Array[]> {
  return withWorker((api) => api.infer(network, weights, features, masks), signal);
}

/** Hold an engine against the reference: on the built-in fixture, unless cases are given. */
export function parity(backend: Backend, cases?: Case[], cores?: number): Promise<CaseReport[]> {
  return withWorker((api) => api.parity(backend, cases, cores));
}
