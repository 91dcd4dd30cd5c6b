// The random streams of a run. depthlab/streams.py gives the same values.
import type { Steps } from "../engines/engine";
import { type Spec, STREAMS } from "../generated/core";
import type { Network } from "./network";
import { dropRates, examplesPerEpoch, stepsPerEpoch } from "./spec";

/** The output of mulberry32 that follows the first `index`. */
export function output(seed: number, index: number): number {
  let t = (seed + Math.imul(index + 1, STREAMS.increment)) | 0;
  t = Math.imul(t ^ (t >>> 15), t | 1);
  t ^= t + Math.imul(t ^ (t >>> 7), t | 61);
  return (t ^ (t >>> 14)) >>> 0;
}

export function uniform(seed: number, index: number): number {
  return output(seed, index) / 2 ** 32;
}

/** Box-Muller: each pair of uniforms gives a cosine draw and then a sine draw. */
function normal(seed: number, index: number): number {
  const radius = Math.sqrt(-2 * Math.log(1 - uniform(seed, index & ~1)));
  const angle = 2 * Math.PI * uniform(seed, index | 1);
  return radius * (index & 1 ? Math.sin(angle) : Math.cos(angle));
}

export function initialWeights(spec: Spec, network: Network): Float32Array {
  const weights = new Float32Array(network.parameters);
  const seed = spec.seed | 0;
  for (const { inputs, outputs, offset, scale } of network.layers) {
    const [end, root] = [offset + outputs * (inputs + 1), Math.sqrt(inputs)];
    if (spec.parameterization === "standard") {
      for (let i = offset; i < end; i++) weights[i] = (2 * uniform(seed, i) - 1) / root;
    } else {
      for (let i = offset; i < end; i++) weights[i] = normal(seed, i) * scale;
    }
  }
  return weights;
}

function epochOrder(spec: Spec, epoch: number): Uint32Array {
  const [n, seed] = [spec.train_size, spec.seed + STREAMS.order];
  const order = new Uint32Array(n);
  if (spec.sampler === "replacement") {
    for (let i = 0; i < n; i++) order[i] = uniform(seed, epoch * n + i) * n;
  } else {
    let draw = spec.sampler === "reshuffle" ? epoch * (n - 1) : 0;
    for (let i = 0; i < n; i++) order[i] = i;
    for (let i = n - 1; i > 0; i--) {
      const j = Math.floor(uniform(seed, draw++) * (i + 1));
      [order[i], order[j]] = [order[j], order[i]];
    }
  }
  return order.subarray(0, examplesPerEpoch(spec));
}

/** A kept branch is scaled so that its mean over the gate is its value in evaluation. */
export function trainingGain(kept: boolean, dropRate: number): number {
  return kept ? 1 / (1 - dropRate) : 0;
}

/** All steps of a zero-based epoch. */
export function epochSteps(spec: Spec, epoch: number): Steps {
  const [steps, rates] = [stepsPerEpoch(spec), dropRates(spec, epoch)];
  const draws = steps * rates.length;
  return {
    order: epochOrder(spec, epoch),
    gains: new Float32Array(draws).map((_, i) => {
      const p = rates[i % rates.length];
      return trainingGain(uniform(spec.seed + STREAMS.gates, epoch * draws + i) >= p, p);
    }),
    dropoutSeeds: new Uint32Array(steps).map((_, step) =>
      output(spec.seed + STREAMS.dropout, epoch * steps + step),
    ),
  };
}

/** Steps `start` to `end` of consecutive ones. */
export function sliceSteps(steps: Steps, start: number, end: number, batchSize: number): Steps {
  const branches = steps.gains.length / steps.dropoutSeeds.length;
  return {
    order: steps.order.subarray(start * batchSize, end * batchSize),
    gains: steps.gains.subarray(start * branches, end * branches),
    dropoutSeeds: steps.dropoutSeeds.subarray(start, end),
  };
}
