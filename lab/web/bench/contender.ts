// What the benchmark asks of our engines and of the peers alike.
import type { Examples } from "../engines/engine";
import type { Network } from "../run/network";

export interface Workload {
  network: Network;
  weights: Float32Array;
  /** A whole number of batches, which the steps go through again and again. */
  examples: Examples;
  /** One per branch, for each step of the cycle. Peers run every branch, at gain 1. */
  gains: Float32Array;
  cores: number;
}

export interface Contender {
  device: string;
  /** Of our engines only. */
  bytes?: number;
  /** Do `count` steps from step `first`, wait for them, and give the last one's loss. */
  train(first: number, count: number): Promise<number>;
  /** The logits of the first `count` examples, read back to the host. */
  evaluate(count: number): Promise<unknown>;
}

export function batchCount({ examples, network }: Workload): number {
  return examples.labels.length / network.batchSize;
}

/** For the peers, which get their data ready-made, outside the timing. */
export function denseRows({ examples, network }: Workload, start: number, count: number) {
  const { inputs } = network.layers[0];
  const classes = network.layers[network.layers.length - 1].outputs;
  const rows = examples.features.subarray(start * inputs, (start + count) * inputs);
  const oneHot = new Float32Array(count * classes);
  for (let i = 0; i < count; i++) oneHot[i * classes + examples.labels[start + i]] = 1;
  return {
    x: {
      values: new Float32Array(rows).map((v) => v * network.inputScale),
      shape: [count, inputs],
    },
    y: { values: oneHot, shape: [count, classes] },
  };
}

/** W and b, two entries a layer. Each peer takes W in the layout that is faster for it. */
export function denseParameters(
  { network, weights }: Workload,
  layout: "in-out" | "out-in" = "in-out",
) {
  return network.layers.flatMap(({ inputs, outputs, offset }) => {
    const transposed = new Float32Array(inputs * outputs);
    for (let o = 0; o < outputs; o++) {
      for (let i = 0; i < inputs; i++)
        transposed[i * outputs + o] = weights[offset + o * inputs + i];
    }
    const bias = offset + inputs * outputs;
    return [
      layout === "in-out"
        ? { values: transposed, shape: [inputs, outputs] }
        : { values: weights.slice(offset, bias), shape: [outputs, inputs] },
      { values: weights.slice(bias, bias + outputs), shape: [outputs] },
    ];
  });
}
