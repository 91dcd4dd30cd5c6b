// A model's answers to the test examples, and what the views count from them.
import type { Spec } from "../../generated/core";
import { infer } from "../../lab";
import { networkOf } from "../../run/network";
import { nextTask } from "../../run/pacer";
import { scoreLogits } from "../../run/scores";
import { outputsOf } from "../../storage/outputs";

export interface Answers {
  predictions: number[];
  errors: number;
  loss: number;
  /** [example, class]: see `outputsOf`. A record alone has none. */
  outputs?: Float32Array;
}

export interface Model {
  spec: Spec;
  inputs: number;
  classes: number;
  weights: Float32Array;
}

export interface TestSet {
  features: Uint8Array | Float32Array;
  labels: ArrayLike<number>;
}

/** The most that the page's own thread copies, and scores, in one task. */
const [PART_BYTES, PART_LOGITS] = [4_000_000, 50_000];

/** `kept` says which branches run. */
export async function answer(
  { spec, inputs, classes, weights }: Model,
  { features, labels }: TestSet,
  kept: boolean[],
  signal?: AbortSignal,
): Promise<Required<Answers>> {
  const [count, dtype] = [
    labels.length,
    features instanceof Uint8Array ? "uint8" : "float32",
  ] as const;
  const network = networkOf(spec, { inputs, classes, dtype });
  const fitting = PART_BYTES / (inputs * features.BYTES_PER_ELEMENT);
  const rows = Math.ceil(Math.min(fitting, PART_LOGITS / classes));
  const outputs = new Float32Array(count * classes);
  const answers = { predictions: [] as number[], errors: 0, loss: 0, outputs };
  for (let start = 0; start < count; start += rows) {
    const end = Math.min(count, start + rows);
    await nextTask();
    const part = features.slice(start * inputs, end * inputs);
    const [logits] = await infer(network, weights, part, [kept], signal);
    if (!logits.every(Number.isFinite)) throw new Error("the model's outputs are not finite");
    const score = scoreLogits(network.loss, logits, Array.prototype.slice.call(labels, start, end));
    for (const prediction of score.predictions) answers.predictions.push(prediction);
    answers.errors += score.errors;
    answers.loss += (score.loss * (end - start)) / count;
    outputs.set(outputsOf(network.loss, logits, classes), start * classes);
  }
  await nextTask();
  return answers;
}

export function accuracyOf({ errors }: Pick<Answers, "errors">, count: number): number {
  return (count - errors) / count;
}

export function outputsAt({ outputs, predictions }: Answers, index: number) {
  const classes = (outputs?.length ?? 0) / predictions.length;
  return outputs?.subarray(index * classes, (index + 1) * classes);
}

/** What the views show: one model's answers, and in grey those that they are held against. */
export interface Sheet {
  classes: string[];
  labels: number[];
  loss: Spec["loss"];
  name: string;
  answers: Answers;
  beside?: { name: string; answers: Answers };
}

export type Outcome = "all" | "wrong" | "newly-wrong" | "repaired";

/** A class of -1 stands for any. */
export interface Filter {
  outcome: Outcome;
  label: number;
  predicted: number;
}

export const NO_FILTER: Filter = { outcome: "all", label: -1, predicted: -1 };

/** The positions of the examples that pass the filter's classes, by outcome. */
export function sortOut({ labels, answers, beside }: Sheet, filter: Filter) {
  const found: Record<Outcome, number[]> = { all: [], wrong: [], "newly-wrong": [], repaired: [] };
  labels.forEach((label, index) => {
    const predicted = answers.predictions[index];
    if (filter.label >= 0 && filter.label !== label) return;
    if (filter.predicted >= 0 && filter.predicted !== predicted) return;
    const wrong = predicted !== label;
    found.all.push(index);
    if (wrong) found.wrong.push(index);
    if (beside && wrong === (beside.answers.predictions[index] === label)) {
      found[wrong ? "newly-wrong" : "repaired"].push(index);
    }
  });
  return found;
}

/** Per class, the examples that `predictions` gets right. The labels themselves give the totals. */
export function rightPerClass({ labels, classes }: Sheet, predictions: number[]): number[] {
  const right = classes.map(() => 0);
  labels.forEach((label, index) => {
    if (predictions[index] === label) right[label]++;
  });
  return right;
}

/** `digit` for MNIST and its like, else `class`. */
export function nounOf(classes: string[]): string {
  return classes.every((name) => /^\d$/.test(name)) && classes.length === 10 ? "digit" : "class";
}
