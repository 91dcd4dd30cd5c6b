// The plan in progress, as the page shows it. Workers report often; this changes a few times a second.
import { signal } from "@preact/signals";
import type { Checkpoint, Seconds, Spec } from "../../generated/core";
import type { Progress } from "../../run/job";

const REFRESH_MS = 100;

export interface LiveRun {
  id: string;
  arm: string;
  color: number;
  spec: Spec;
  history: Checkpoint[];
  progress?: Progress;
}

export interface Live {
  plan: string;
  began: number;
  /** What happens while no run has reported. */
  waiting: string;
  backend: string;
  total: number;
  /** Runs that were finished before, and runs that have ended since. */
  reused: number;
  ended: number;
  /** Of the runs that have ended. */
  seconds: Pick<Seconds, "train" | "evaluate">;
  /** Training, or ended and not yet stored. */
  runs: LiveRun[];
  /** The run on the diagram. */
  followed?: LiveRun;
}

export const live = signal<Live | null>(null);

/** The plan that has just ended, and the run that stays on the diagram, until the set-up changes. */
export const lastPlan = signal<{ id: string; shown?: LiveRun } | null>(null);

let timer: number | undefined;

/** Show `state`, which its owner changes in place. */
export function publish(state: Live | null, now = false): void {
  const show = () => {
    timer = undefined;
    live.value = state && { ...state };
  };
  if (now) {
    clearTimeout(timer);
    show();
  } else {
    timer ??= setTimeout(show, REFRESH_MS);
  }
}
