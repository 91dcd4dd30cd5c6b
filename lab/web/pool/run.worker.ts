// A worker of the pool. It does one thing at a time.
import { expose, type Remote, releaseProxy, transfer } from "comlink";
import { Dataset, type ShardSource } from "../data/dataset";
import type { Backend } from "../engines/engine";
import { loadEngine } from "../engines/load";
import { probe } from "../engines/probe";
import { parity, qualify, trustedEngine } from "../engines/qualify";
import type { Manifest } from "../generated/core";
import { allLogits } from "../run/evaluate";
import type { Job, Progress, RunResult } from "../run/job";
import { runJob } from "../run/loop";
import type { Network } from "../run/network";
import { Pacer } from "../run/pacer";
import type { PoolName } from "../run/spec";

/** The page's side of a task, behind a proxy. */
export interface Caller extends ShardSource {
  report?(progress: Progress): void;
}

let running = new AbortController();

const api = {
  probe,
  qualify,
  parity,

  async run(backend: Backend, job: Job, manifest: Manifest, caller: Caller): Promise<RunResult> {
    running = new AbortController();
    const { signal } = running;
    const result = await runJob(job, {
      backend,
      signal,
      // This worker may hold another GPU device than the one that qualified.
      engine: await (backend === "cpu" ? loadEngine : trustedEngine)(backend),
      dataset: new Dataset(manifest, caller),
      report: (progress) => caller.report?.(progress),
    });
    // Or its message port would stay open on both sides until this worker collects garbage.
    (caller as Remote<Caller>)[releaseProxy]();
    const arrays = [result.weights, result.testLogits].flatMap((pair) => Object.values(pair ?? {}));
    return transfer(result, [...new Set(arrays.map((array) => array.buffer as ArrayBuffer))]);
  },

  stop: () => running.abort(),

  select: (manifest: Manifest, pool: PoolName, size: number, caller: Caller) =>
    new Dataset(manifest, caller).select(pool, size),

  /** For each mask, the logits of all examples. */
  async infer(
    network: Network,
    weights: Float32Array,
    features: Uint8Array | Float32Array,
    masks: boolean[][],
  ): Promise<Float32Array[]> {
    running = new AbortController();
    const { signal } = running;
    const engine = await loadEngine("cpu");
    const examples = {
      features,
      labels: new Uint16Array(features.length / network.layers[0].inputs),
    };
    const [model, pacer] = [await engine.create(network), new Pacer(engine.sliceMs, signal)];
    try {
      await model.setWeights(weights);
      const logits = [];
      for (const kept of masks) logits.push(await allLogits(model, network, examples, kept, pacer));
      return logits;
    } finally {
      model.dispose();
    }
  },
};

export type WorkerApi = typeof api;
expose(api);
