// Losses and predictions from logits, in float64 on the host.
import type { Score, Spec, TestScore } from "../generated/core";

/** One example's loss. If given, `gradient` receives its derivative by each logit. */
export function exampleLoss(
  loss: Spec["loss"],
  logits: Float32Array,
  label: number,
  gradient?: Float64Array,
): number {
  const classes = logits.length;
  let sum = 0;
  if (loss === "squared-error") {
    for (let c = 0; c < classes; c++) {
      const error = logits[c] - (c === label ? 1 : 0);
      sum += error * error;
      if (gradient) gradient[c] = (2 * error) / classes;
    }
    return sum / classes;
  }
  const largest = logits[argmax(logits)];
  for (let c = 0; c < classes; c++) {
    const weight = Math.exp(logits[c] - largest);
    sum += weight;
    if (gradient) gradient[c] = weight;
  }
  if (gradient) {
    for (let c = 0; c < classes; c++) gradient[c] = gradient[c] / sum - (c === label ? 1 : 0);
  }
  return Math.log(sum) + (largest - logits[label]);
}

/** Ties go to the first class. */
export function argmax(logits: Float32Array): number {
  let best = 0;
  for (let c = 1; c < logits.length; c++) if (logits[c] > logits[best]) best = c;
  return best;
}

export function scoreLogits(
  kind: Spec["loss"],
  logits: Float32Array,
  labels: ArrayLike<number>,
): TestScore {
  const count = labels.length;
  const classes = logits.length / count;
  const [predictions, wrong]: number[][] = [[], []];
  let loss = 0;
  for (let i = 0; i < count; i++) {
    const row = logits.subarray(i * classes, (i + 1) * classes);
    loss += exampleLoss(kind, row, labels[i]);
    predictions.push(argmax(row));
    if (predictions[i] !== labels[i]) wrong.push(i);
  }
  const errors = wrong.length;
  return { loss: loss / count, accuracy: (count - errors) / count, errors, predictions, wrong };
}

export function summary({ loss, accuracy, errors }: Score): Score {
  return { loss, accuracy, errors };
}
