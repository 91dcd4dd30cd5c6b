// How much of everything a network needs on the device. The layouts are in common.wgsl.j2.
import type { Layer, Network } from "../../run/network";

const MAX_STEPS = 128;
const EVALUATION_ROWS = 512;
/** Parameters times examples in one submission: a fraction of a second on a weak GPU. */
const SUBMISSION_WORK = 2e9;
/** For the examples of one submission, where they are sent as they are needed. */
const WINDOW_BYTES = 2 ** 25;

export function padded(values: number): number {
  return Math.ceil(values / 4) * 4;
}

export function layerBytes({ inputs, outputs }: Layer): number {
  return 4 * padded(outputs) * (padded(inputs) + 1);
}

export interface Capacity {
  /** In one submission. */
  steps: number;
  evaluationRows: number;
  /** Of an activation. */
  rows: number;
  exampleBytes: number;
}

/** Throws if one of the network's buffers or grids would pass the device's limits. */
export function capacityOf(network: Network, limits: GPUSupportedLimits): Capacity {
  const { layers, batchSize, parameters } = network;
  const exampleBytes = padded(layers[0].inputs) * (network.dtype === "uint8" ? 1 : 4);
  const unitBytes = 4 * padded(Math.max(...layers.map((layer) => layer.outputs)));
  const needs: Array<[string, number]> = [
    ...layers.map((layer): [string, number] => [
      `a layer of ${layer.inputs} by ${layer.outputs}`,
      layerBytes(layer),
    ]),
    [`a batch of ${batchSize}`, batchSize * Math.max(exampleBytes, unitBytes)],
  ];
  for (const [what, bytes] of needs) {
    if (bytes > limits.maxStorageBufferBindingSize) {
      const [needed, limit] = [bytes, limits.maxStorageBufferBindingSize].map(mebibytes);
      throw new Error(`${what} needs a buffer of ${needed} MiB, past WebGPU's limit of ${limit}`);
    }
  }
  const examples = Math.min(SUBMISSION_WORK / parameters, WINDOW_BYTES / exampleBytes);
  const evaluationRows = between(1, Math.min(examples, WINDOW_BYTES / unitBytes), EVALUATION_ROWS);
  const steps = between(1, examples / batchSize, MAX_STEPS);
  return { steps, evaluationRows, rows: Math.max(batchSize, evaluationRows), exampleBytes };
}

function between(least: number, value: number, most: number): number {
  return Math.max(least, Math.min(most, Math.floor(value)));
}

function mebibytes(bytes: number): number {
  return Math.ceil(bytes / 2 ** 20);
}
