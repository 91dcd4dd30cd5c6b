// One run, from its spec to its record.
import type { Dataset, Selection } from "../data/dataset";
import type { Backend, Engine, Model, Steps } from "../engines/engine";
import { messageOf } from "../errors";
import {
  type Checkpoint,
  RECORD_FORMAT,
  type RunRecord,
  SOURCE_HASH,
  type Spec,
  VERSION,
} from "../generated/core";
import { type Hasher, hasher, sha256 } from "../sha256";
import { allLogits } from "./evaluate";
import type { Job, Progress, RunResult } from "./job";
import { type Network, networkOf, shapeOf } from "./network";
import { Pacer } from "./pacer";
import { scoreLogits, summary } from "./scores";
import { isCheckpoint, stepsPerEpoch } from "./spec";
import { epochSteps, initialWeights, sliceSteps } from "./streams";

export interface Host {
  backend: Backend;
  engine: Engine;
  dataset: Dataset;
  signal: AbortSignal;
  report(progress: Progress): void;
}

class Diverged extends Error {}

/** Never rejects: whatever ends the run early is in the record's status and reason. */
export async function runJob(job: Job, host: Host): Promise<RunResult> {
  return new Run(job, host, await hasher(), await hasher()).execute();
}

class Run {
  private readonly spec: Spec;
  private readonly network: Network;
  private readonly record: RunRecord;
  private readonly began = performance.now();
  private readonly trainPacer: Pacer;
  private readonly evaluationPacer: Pacer;
  private kept: boolean[];

  constructor(
    private readonly job: Job,
    private readonly host: Host,
    private readonly orderHash: Hasher,
    private readonly gateHash: Hasher,
  ) {
    this.spec = job.spec;
    this.network = networkOf(job.spec, shapeOf(host.dataset.manifest));
    this.record = emptyRecord(job, host);
    this.trainPacer = new Pacer(host.engine.sliceMs, host.signal);
    this.evaluationPacer = new Pacer(host.engine.sliceMs, host.signal);
    this.kept = job.spec.drop.map(() => true);
  }

  async execute(): Promise<RunResult> {
    const { record, spec, host } = this;
    let model: Model | undefined;
    let outputs: Omit<RunResult, "record"> = {};
    try {
      const [train, validation] = await Promise.all([
        host.dataset.select("train", spec.train_size),
        host.dataset.select("validation", spec.validation_size),
      ]);
      record.hashes.data = await sha256(new TextEncoder().encode(train.hash + validation.hash));
      record.hashes.split = await sha256(train.indices, validation.indices);
      model = await host.engine.create(this.network, this.job.cores);
      await this.initialize(model);
      await this.train(model, train, validation);
      outputs = await this.finish(model);
    } catch (error) {
      const stopped = host.signal.aborted;
      record.status = error instanceof Diverged ? "diverged" : stopped ? "stopped" : "failed";
      record.reason = record.status === "stopped" ? "stopped on request" : messageOf(error);
    } finally {
      model?.dispose();
    }
    record.hashes.order = this.orderHash.hex();
    record.hashes.gates = this.gateHash.hex();
    record.seconds.total = secondsSince(this.began);
    return { record, ...outputs };
  }

  private async initialize(model: Model): Promise<void> {
    const weights = initialWeights(this.spec, this.network);
    this.record.hashes.init ||= await sha256(weights);
    await model.setWeights(weights);
  }

  private async train(model: Model, train: Selection, validation: Selection): Promise<void> {
    const { record, spec } = this;
    let lowestLoss = Number.POSITIVE_INFINITY;
    for (let epoch = 1; epoch <= spec.epochs; epoch++) {
      const trainLoss = await this.trainEpoch(model, train, epoch);
      if (!isCheckpoint(spec, epoch)) continue;
      if (!(await this.timed("evaluate", () => model.finite()))) {
        throw new Diverged(`a weight was not finite after epoch ${epoch}`);
      }
      const { score } = await this.evaluate(model, validation);
      if (score.loss < lowestLoss) {
        lowestLoss = score.loss;
        record.selected_epoch = epoch;
        if (epoch < spec.epochs) await model.save();
      }
      const checkpoint: Checkpoint = {
        epoch,
        steps: record.steps,
        train_seconds: record.seconds.train,
        train_loss: trainLoss,
        validation: summary(score),
        diagnostics: null,
      };
      record.history.push(checkpoint);
      this.report("train", checkpoint);
    }
  }

  /** The mean loss over the examples of a one-based epoch. */
  private async trainEpoch(model: Model, train: Selection, epoch: number): Promise<number> {
    const batch = this.spec.batch_size;
    const all = await this.timed("train", async () => epochSteps(this.spec, epoch - 1));
    let total = 0;
    await this.trainPacer.run(all.dropoutSeeds.length, async (start, end) => {
      const steps = sliceSteps(all, start, end, batch);
      const losses = await this.timed("train", () => model.train(train, steps));
      // Counting only up to the bad step keeps the record independent of the slicing.
      const bad = losses.findIndex((loss) => !Number.isFinite(loss));
      this.account(bad < 0 ? steps : sliceSteps(steps, 0, bad + 1, batch));
      if (bad >= 0) {
        throw new Diverged(`the training loss was not finite at step ${this.record.steps}`);
      }
      losses.forEach((loss, step) => {
        total += loss * Math.min(batch, steps.order.length - step * batch);
      });
      this.report("train");
    });
    return total / all.order.length;
  }

  private account({ order, gains, dropoutSeeds }: Steps): void {
    const { skips } = this.record;
    const gates = Uint8Array.from(gains, (gain) => Number(gain > 0));
    gates.forEach((kept, index) => {
      skips[index % skips.length] += 1 - kept;
    });
    this.kept = Array.from(gates.subarray(gates.length - skips.length), Boolean);
    this.record.steps += dropoutSeeds.length;
    this.orderHash.add(order);
    this.gateHash.add(gates);
  }

  /** Training and selection are over: only now are test examples read. */
  private async finish(model: Model): Promise<Omit<RunResult, "record">> {
    const { record, spec, job } = this;
    this.report("test");
    const test = spec.test_size ? await this.host.dataset.select("test", spec.test_size) : null;
    const endpoint = async () => ({
      test: test && (await this.evaluate(model, test)),
      weights: job.keepWeights ? await model.weights() : null,
    });
    const final = await endpoint();
    const selected =
      record.selected_epoch === spec.epochs ? final : await model.restore().then(endpoint);
    const outputs: Omit<RunResult, "record"> = {};
    if (selected.weights && final.weights) {
      outputs.weights = { selected: selected.weights, final: final.weights };
    }
    if (test && selected.test && final.test) {
      let initial = null;
      if (spec.loss === "squared-error") {
        await this.initialize(model);
        initial = summary((await this.evaluate(model, test)).score);
      }
      const scores = { selected: selected.test.score, final: final.test.score, initial };
      record.test = { labels: Array.from(test.labels), hash: test.hash, ...scores };
      outputs.testLogits = { selected: selected.test.logits, final: final.test.logits };
    }
    return outputs;
  }

  private evaluate(model: Model, examples: Selection) {
    return this.timed("evaluate", async () => {
      const every = this.kept.map(() => true);
      const logits = await allLogits(model, this.network, examples, every, this.evaluationPacer);
      if (!logits.every(Number.isFinite)) {
        throw new Diverged(`an output was not finite after step ${this.record.steps}`);
      }
      return { logits, score: scoreLogits(this.spec.loss, logits, examples.labels) };
    });
  }

  private async timed<T>(clock: "train" | "evaluate", work: () => Promise<T>): Promise<T> {
    const began = performance.now();
    try {
      return await work();
    } finally {
      this.record.seconds[clock] += secondsSince(began);
    }
  }

  private report(phase: Progress["phase"], checkpoint?: Checkpoint): void {
    const { steps, skips, seconds } = this.record;
    const totalSteps = this.spec.epochs * stepsPerEpoch(this.spec);
    seconds.total = secondsSince(this.began);
    this.host.report({ phase, steps, totalSteps, kept: this.kept, skips, seconds, checkpoint });
  }
}

function secondsSince(began: number): number {
  return (performance.now() - began) / 1000;
}

function emptyRecord({ spec, arm, attempts, concurrency }: Job, host: Host): RunRecord {
  const { shape, classes } = host.dataset.manifest;
  const qualify = attempts.reduce((sum, attempt) => sum + attempt.seconds, 0);
  return {
    format: RECORD_FORMAT,
    status: "completed",
    reason: "",
    arm,
    spec,
    backend: host.backend,
    started: new Date().toISOString(),
    data: { shape, classes },
    steps: 0,
    skips: spec.drop.map(() => 0),
    history: [],
    selected_epoch: null,
    test: null,
    seconds: { train: 0, evaluate: 0, total: 0, qualify, setup: null, prepare: null },
    hashes: { init: "", order: "", gates: "", data: "", split: "" },
    environment: {
      device: host.engine.device,
      software: { depthlab: VERSION, browser: navigator.userAgent },
      source_hash: SOURCE_HASH,
      variant: host.engine.variant,
      precision: "float32",
      concurrency,
    },
    attempts,
    diagnostics: null,
  };
}
