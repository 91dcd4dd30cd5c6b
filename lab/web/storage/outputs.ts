// A model's answers to the test examples, and what is counted from them.
import type { Spec } from "../generated/core";

/** What `outputsOf` gives under a loss. */
export function outputsName(loss: Spec["loss"]): "probabilities" | "outputs" {
  return loss === "squared-error" ? "outputs" : "probabilities";
}

/** Softmax; but under squared error the logits themselves are fitted to 0 and 1. */
export function outputsOf(loss: Spec["loss"], logits: Float32Array, classes: number): Float32Array {
  if (loss === "squared-error") return logits;
  const outputs = new Float32Array(logits.length);
  for (let start = 0; start < logits.length; start += classes) {
    const end = start + classes;
    let [largest, sum] = [logits[start], 0];
    for (let i = start; i < end; i++) largest = Math.max(largest, logits[i]);
    for (let i = start; i < end; i++) {
      outputs[i] = Math.exp(logits[i] - largest);
      sum += outputs[i];
    }
    for (let i = start; i < end; i++) outputs[i] /= sum;
  }
  return outputs;
}

/** [label, prediction]. */
export function confusion(labels: number[], predictions: number[], classes: number): number[][] {
  const counts = Array.from({ length: classes }, () => new Array<number>(classes).fill(0));
  labels.forEach((label, index) => {
    counts[label][predictions[index]]++;
  });
  return counts;
}
