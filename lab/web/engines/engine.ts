// What the run loop knows of an engine. Every engine passes the same conformance suite.
import type { Network } from "../run/network";

export type Backend = "cpu" | "webgpu" | "webgl";

/** Never changed once made, so an engine may keep a copy on its device, keyed by the object. */
export interface Examples {
  /** [example, input]. Uint8Array for a network whose `dtype` is uint8. */
  features: Uint8Array | Float32Array;
  labels: Uint16Array;
}

/** Consecutive training steps. */
export interface Steps {
  /** The examples of all steps, `batchSize` at a time. Only the last batch may be short. */
  order: Uint32Array;
  /** [step, branch]. 0 drops the branch. */
  gains: Float32Array;
  /** One per step: the seed of its unit-dropout stream. */
  dropoutSeeds: Uint32Array;
}

/**
 * One network on a device. Weights and momentum cross this interface as one vector: layer by
 * layer, W in [out, in] row-major order and then b. Calls never overlap.
 */
export interface Model {
  /** Also sets the momentum to zero. */
  setWeights(weights: Float32Array): Promise<void>;
  weights(): Promise<Float32Array>;
  momentum(): Promise<Float32Array>;
  /** Each step's mean loss. */
  train(examples: Examples, steps: Steps): Promise<Float32Array>;
  /** [example, class] for examples start to end, at one gain per branch, without unit dropout. */
  logits(
    examples: Examples,
    start: number,
    end: number,
    gains: Float32Array,
  ): Promise<Float32Array>;
  /** Whether every weight is finite. Skipped zeros and GPU `max` can both hide one that is not. */
  finite(): Promise<boolean>;
  /** Keep a copy of the weights on the device, in place of any earlier copy. */
  save(): Promise<void>;
  /** Bring the saved weights back. */
  restore(): Promise<void>;
  /** Bytes that the model holds. */
  readonly bytes: number;
  dispose(): void;
}

export interface Engine {
  readonly device: string;
  /** Which build of the kernels. */
  readonly variant: string;
  /** How long one call to `train` or `logits` should take. Stop is seen between calls. */
  readonly sliceMs: number;
  /** Rejects, with the reason, a network that does not fit. `cores` is how many it may use. */
  create(network: Network, cores?: number): Promise<Model>;
}
