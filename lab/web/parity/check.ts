// Holding an engine against the PyTorch reference's answers. See depthlab/oracle.py.
import type { Engine, Examples, Model, Steps } from "../engines/engine";
import { type Case, TOLERANCE } from "../generated/core";
import { type Network, networkOf } from "../run/network";
import { dropRates } from "../run/spec";
import { initialWeights, trainingGain } from "../run/streams";

export interface CaseReport {
  name: string;
  tensors: number;
  /** The largest |actual - expected| / (1 + |expected|), and the largest error in relative norm. */
  worstValue: number;
  worstNorm: number;
  failures: string[];
}

export async function checkCase(engine: Engine, probed: Case, cores = 1): Promise<CaseReport> {
  const network = networkOf(probed.spec, probed);
  const model = await engine.create(network, cores);
  try {
    const check = new Check(probed, network, model);
    await check.inference();
    await check.masks();
    await check.steps();
    return check.report;
  } finally {
    model.dispose();
  }
}

class Check {
  readonly report: CaseReport;
  private readonly examples: Examples;
  private readonly initial: Float32Array;

  constructor(
    private readonly probed: Case,
    private readonly network: Network,
    private readonly model: Model,
  ) {
    this.report = { name: probed.name, tensors: 0, worstValue: 0, worstNorm: 0, failures: [] };
    const features = probed.dtype === "uint8" ? bytes(probed.features) : floats(probed.features);
    this.examples = { features, labels: Uint16Array.from(probed.labels) };
    this.initial = initialWeights(probed.spec, network);
  }

  async inference(): Promise<void> {
    await this.model.setWeights(this.initial);
    for (const { kept, logits } of this.probed.inference) {
      const [count, gains] = [this.probed.labels.length, Float32Array.from(kept, Number)];
      const actual = await this.model.logits(this.examples, 0, count, gains);
      this.compare(`inference ${maskName(kept)} logits`, actual, floats(logits));
    }
  }

  async masks(): Promise<void> {
    const { model, examples } = this;
    const order = Array.from({ length: this.network.batchSize }, (_, index) => index);
    for (const probe of this.probed.masks) {
      const name = `mask ${maskName(probe.kept)}`;
      const step = this.oneStep({ ...probe, order, epoch: 0 });
      await model.setWeights(this.initial);
      const logits = await model.logits(examples, 0, order.length, step.gains);
      this.compare(`${name} logits`, logits, floats(probe.logits));
      this.compare(`${name} loss`, await model.train(examples, step), [probe.loss]);
      // After one step from rest, the momentum is the gradient.
      this.compareLayers(`${name} gradient`, await model.momentum(), floats(probe.gradient));
    }
  }

  async steps(): Promise<void> {
    const { model, network } = this;
    await model.setWeights(this.initial);
    let before = { weights: this.initial, momentum: await model.momentum() };
    for (const [index, probe] of this.probed.steps.entries()) {
      const name = `step ${index + 1}`;
      const loss = await model.train(this.examples, this.oneStep(probe));
      const after = { weights: await model.weights(), momentum: await model.momentum() };
      this.compare(`${name} loss`, loss, [probe.loss]);
      for (const state of ["weights", "momentum"] as const) {
        this.compareLayers(`${name} ${state}`, after[state], floats(probe[state]));
        if (state === "weights" && network.shrinkage) continue;
        probe.kept.forEach((kept, branch) => {
          const [start, end] = [1, 2].map((next) => network.layers[branch + next].offset);
          const moved = (value: number, i: number) => value !== before[state][start + i];
          if (!kept && after[state].subarray(start, end).some(moved)) {
            this.report.failures.push(
              `${name}: the ${state} of dropped branch ${branch + 1} moved`,
            );
          }
        });
      }
      before = after;
    }
  }

  private oneStep(probe: {
    epoch: number;
    kept: boolean[];
    dropout_seed: number;
    order: number[];
  }): Steps {
    const rates = dropRates(this.probed.spec, probe.epoch);
    return {
      order: Uint32Array.from(probe.order),
      gains: Float32Array.from(probe.kept, (kept, branch) => trainingGain(kept, rates[branch])),
      dropoutSeeds: Uint32Array.of(probe.dropout_seed),
    };
  }

  private compareLayers(name: string, actual: Float32Array, expected: Float32Array): void {
    this.network.layers.forEach(({ inputs, outputs, offset }, index) => {
      const bias = offset + inputs * outputs;
      const ranges = { W: [offset, bias], b: [bias, bias + outputs] };
      for (const [part, range] of Object.entries(ranges)) {
        const tensor = `${name} of layer ${index} ${part}`;
        this.compare(tensor, actual.subarray(...range), expected.subarray(...range));
      }
    });
  }

  private compare(name: string, actual: ArrayLike<number>, expected: ArrayLike<number>): void {
    let [value, errorSquares, squares] = [actual.length === expected.length ? 0 : Number.NaN, 0, 0];
    for (let i = 0; i < expected.length; i++) {
      const error = Math.abs(actual[i] - expected[i]);
      value = Math.max(value, error / (1 + Math.abs(expected[i])));
      errorSquares += error * error;
      squares += expected[i] * expected[i];
    }
    const norm = errorSquares === 0 ? 0 : Math.sqrt(errorSquares / squares);
    const { report } = this;
    report.tensors++;
    report.worstValue = Math.max(report.worstValue, value);
    report.worstNorm = Math.max(report.worstNorm, norm);
    // Written so that a NaN fails.
    if (!(value <= TOLERANCE.value && norm <= TOLERANCE.norm)) {
      const errors = `${value.toExponential(1)} in a value, ${norm.toExponential(1)} in norm`;
      report.failures.push(`${name}: off by ${errors}`);
    }
  }
}

function maskName(kept: boolean[]): string {
  return kept.map(Number).join("");
}

function bytes(base64: string): Uint8Array {
  const text = atob(base64);
  const result = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) result[i] = text.charCodeAt(i);
  return result;
}

function floats(base64: string): Float32Array {
  return new Float32Array(bytes(base64).buffer);
}
