// What the browser keeps between visits. See "Browser storage" in docs/lab.md.
import type { RunRecord, Score } from "../generated/core";
import type { Endpoint } from "../run/job";

export const WEIGHT_BUDGET_BYTES = 256_000_000;

export type ByEndpoint<T> = Record<Endpoint, T>;

/** One press of Run, one study, or one import. */
export interface StoredPlan {
  id: string;
  title: string;
  /** Milliseconds since 1970. */
  created: number;
  /** `open` is running in some tab, or was cut short by that tab's end. */
  state: "open" | "finished" | "stopped";
  /** How many runs it has when whole. */
  total: number;
  /** The set-up from which it can go on, as in a link. Empty if it cannot. */
  link: string;
  /** The text of its study file, where it has one. */
  study: string;
}

export interface RunPlace {
  plan: string;
  /** Unique within the plan. */
  name: string;
  /** Its position in the plan, and its arm's place in the palette. */
  index: number;
  color: number;
}

/** As much of a run as lists need. Its history and predictions are read when they are shown. */
export interface RunRow
  extends RunPlace,
    Pick<RunRecord, "arm" | "spec" | "backend" | "status" | "reason" | "selected_epoch">,
    Pick<RunRecord, "seconds" | "hashes"> {
  id: string;
  test: (ByEndpoint<Score> & { hash: string }) | null;
}

export interface RunParts {
  record: RunRecord;
  /** For the test examples, [example, class]: see `outputsOf`. */
  outputs?: ByEndpoint<Float32Array>;
  weights?: ByEndpoint<Float32Array>;
}

export function runId({ plan, name }: Pick<RunPlace, "plan" | "name">): string {
  return JSON.stringify([plan, name]);
}

/** A diverged run is a result. A stopped or failed one is to be tried again. */
export function isFinished({ status }: Pick<RunRecord, "status">): boolean {
  return status === "completed" || status === "diverged";
}
