// Runs that share one engine, side by side.
import { proxy } from "comlink";
import { type DownloadListener, manifestOf, shardSource } from "../data/library";
import type { Spec } from "../generated/core";
import type { Progress, RunResult } from "../run/job";
import { type Network, networkOf, shapeOf } from "../run/network";
import { fitSpec, isCheckpoint, parseSpec, stepsPerEpoch } from "../run/spec";
import { BACKEND_CHOICES, type BackendChoice, type Choice, chooseEngine, stepWork } from "./choose";
import { usableCores, withWorker } from "./pool";

const MEMORY_BUDGET = 2 ** 30;
/** Weights, momentum, the saved checkpoint and the two that are handed out. */
const BYTES_PER_PARAMETER = 20;

export interface RunOptions {
  arm?: string;
  /** Stop. The run still gives a record. */
  signal?: AbortSignal;
  keepWeights?: boolean;
  onProgress?(progress: Progress): void;
  onDownload?: DownloadListener;
}

/** A checked spec, fitted to its dataset. Throws with the name of the field at fault. */
export function checkSpec(fields: unknown): Spec {
  const spec = parseSpec(fields);
  return fitSpec(spec, manifestOf(spec.dataset));
}

export function specNetwork(spec: Spec): Network {
  return networkOf(spec, shapeOf(manifestOf(spec.dataset)));
}

/** Choose the engine for a plan whose runs will be like `specs`: as large and as many. */
export async function openPlan(specs: unknown[], backend: BackendChoice = "auto"): Promise<Plan> {
  if (!BACKEND_CHOICES.includes(backend)) {
    throw new Error(`backend: choose one of ${BACKEND_CHOICES.join(", ")}`);
  }
  const checked = specs.map(checkSpec);
  const networks = checked.map(specNetwork);
  const bytes = checked.reduce((most, spec, i) => Math.max(most, runBytes(spec, networks[i])), 0);
  const cores = usableCores();
  const fitting = Math.min(cores, specs.length, Math.floor(MEMORY_BUDGET / bytes));
  const cpuSlots = Math.max(1, fitting);
  const cpu = { slots: cpuSlots, coresPerRun: Math.floor(cores / cpuSlots) };
  const choice = await chooseEngine(backend, networks, cpu, readBacksPerStep(checked));
  const slots = choice.backend === "cpu" ? cpuSlots : 1;
  const largest = networks.reduce((most, network) => Math.max(most, stepWork(network)), 0);
  return new Plan(choice, slots, Math.floor(cores / slots), choice.stepMs / largest);
}

/** A run waits for its device after each epoch, and twice more at a checkpoint. */
function readBacksPerStep(specs: Spec[]): number {
  let [readBacks, steps] = [0, 0];
  for (const spec of specs) {
    readBacks += spec.epochs + 2 * checkpointCount(spec);
    steps += spec.epochs * stepsPerEpoch(spec);
  }
  return readBacks / steps;
}

function checkpointCount(spec: Spec): number {
  let count = 0;
  for (let epoch = 1; epoch <= spec.epochs; epoch++) count += Number(isCheckpoint(spec, epoch));
  return count;
}

function runBytes(spec: Spec, { parameters, layers, dtype }: Network): number {
  const values = (spec.train_size + spec.validation_size + spec.test_size) * layers[0].inputs;
  return parameters * BYTES_PER_PARAMETER + values * (dtype === "uint8" ? 1 : 4);
}

export class Plan {
  private free: number;
  private readonly queue: Array<() => void> = [];

  constructor(
    readonly choice: Choice,
    /** How many runs go side by side. More may be started; they wait their turn. */
    readonly slots: number,
    private readonly coresPerRun: number,
    private readonly msPerWork: number,
  ) {
    this.free = slots;
  }

  async run(fields: unknown, options: RunOptions = {}): Promise<RunResult> {
    const spec = checkSpec(fields);
    const { arm = "", keepWeights = false, signal = new AbortController().signal } = options;
    const { backend, attempts } = this.choice;
    const job = {
      spec,
      arm,
      attempts,
      keepWeights,
      concurrency: this.slots,
      cores: this.coresPerRun,
    };
    if (this.free-- <= 0) await new Promise<void>((resolve) => this.queue.push(resolve));
    // Stop reaches the worker before its downloads fail, so that it reports the right cause.
    const downloads = new AbortController();
    const cancel = () => setTimeout(() => downloads.abort());
    signal.addEventListener("abort", cancel);
    if (signal.aborted) cancel();
    let finished = false;
    const caller = proxy({
      ...shardSource(spec.dataset, downloads.signal, options.onDownload),
      // Progress travels on another channel than the result, and so can arrive after it.
      report: (progress: Progress) => void (finished || options.onProgress?.(progress)),
    });
    try {
      const manifest = manifestOf(spec.dataset);
      return await withWorker((api) => api.run(backend, job, manifest, caller), signal);
    } finally {
      finished = true;
      signal.removeEventListener("abort", cancel);
      downloads.abort();
      this.free++;
      this.queue.shift()?.();
    }
  }

  /** How long one run would hold a slot, from the timing made when the engine qualified. */
  estimateSeconds(fields: unknown): number {
    const spec = checkSpec(fields);
    const network = specNetwork(spec);
    const evaluated = 2 * spec.test_size + checkpointCount(spec) * spec.validation_size;
    const training = spec.epochs * stepsPerEpoch(spec) * stepWork(network);
    // The forward pass is about two fifths of a step.
    return ((training + 0.4 * evaluated * network.parameters) * this.msPerWork) / 1000;
  }
}
