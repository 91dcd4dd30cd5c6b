// What goes into a run and what comes out of it.
import type { Attempt, Checkpoint, RunRecord, Seconds, Spec } from "../generated/core";

export interface Job {
  spec: Spec;
  arm: string;
  /** How the engine was chosen. */
  attempts: Attempt[];
  /** Runs side by side, and the cores that each may use. */
  concurrency: number;
  cores: number;
  keepWeights: boolean;
}

export type Endpoint = "selected" | "final";

export interface RunResult {
  record: RunRecord;
  /** Of a completed run that read test examples: [example, class]. */
  testLogits?: Record<Endpoint, Float32Array>;
  /** Of a completed run, if asked for. */
  weights?: Record<Endpoint, Float32Array>;
}

export interface Progress {
  phase: "train" | "test";
  steps: number;
  totalSteps: number;
  /** The gates of the latest step. */
  kept: boolean[];
  /** Per branch, the steps so far in which it was dropped. */
  skips: number[];
  seconds: Seconds;
  /** Present once, when it is new. */
  checkpoint?: Checkpoint;
}
