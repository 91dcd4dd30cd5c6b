import type { Examples, Model } from "../engines/engine";
import { classesOf, type Network } from "./network";
import type { Pacer } from "./pacer";

const ROWS = 64;

/** The logits of all examples, with the kept branches at gain 1. */
export async function allLogits(
  model: Model,
  network: Network,
  examples: Examples,
  kept: boolean[],
  pacer: Pacer,
): Promise<Float32Array> {
  const [count, classes] = [examples.labels.length, classesOf(network)];
  const gains = Float32Array.from(kept, Number);
  const logits = new Float32Array(count * classes);
  await pacer.run(Math.ceil(count / ROWS), async (first, last) => {
    const [start, end] = [first * ROWS, Math.min(count, last * ROWS)];
    logits.set(await model.logits(examples, start, end, gains), start * classes);
  });
  return logits;
}
