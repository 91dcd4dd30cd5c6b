// The stored plans and runs, kept in step with the browser's storage and with other tabs.
import { batch, computed, signal } from "@preact/signals";
import { transfer } from "comlink";
import { withStorage } from "../../storage/client";
import type { Saved } from "../../storage/storage.worker";
import type { RunParts, RunPlace, RunRow, StoredPlan } from "../../storage/types";
import { live } from "./live";
import { notify } from "./notices";
import { findRunningPlans, runningPlans } from "./presence";

interface Change {
  plans?: StoredPlan[];
  rows?: RunRow[];
  removed?: { plans: string[]; runs: string[] };
}

export const plans = signal<ReadonlyMap<string, StoredPlan>>(new Map());
export const rows = signal<ReadonlyMap<string, RunRow>>(new Map());
/** Why the browser stores nothing, or did not store something; and whether results hang on it. */
export const storageProblem = signal("");
export const hasUnsaved = signal(false);

export const plansNewestFirst = computed(() =>
  [...plans.value.values()].sort((a, b) => b.created - a.created),
);

/** Plan by plan, each in its own order. */
export const rowsInOrder = computed(() => {
  const created = (row: RunRow) => plans.value.get(row.plan)?.created ?? 0;
  return [...rows.value.values()].sort((a, b) => created(a) - created(b) || a.index - b.index);
});

let otherTabs: BroadcastChannel | undefined;

export async function loadRuns(): Promise<void> {
  otherTabs = new BroadcastChannel("depthlab runs");
  // Locks are read first, or a plan that another tab has just begun would look interrupted.
  let applied = Promise.resolve();
  otherTabs.onmessage = ({ data }: MessageEvent<Change>) => {
    applied = applied.then(() => data.plans && findRunningPlans()).then(() => apply(data));
  };
  const { unavailable, ...stored } = await withStorage((api) => api.load());
  storageProblem.value = unavailable;
  apply(stored);
}

function changed<T extends { id: string }>(
  map: ReadonlyMap<string, T>,
  added: T[] = [],
  removed: string[] = [],
): ReadonlyMap<string, T> {
  if (!added.length && !removed.length) return map;
  const result = new Map(map);
  for (const each of added) result.set(each.id, each);
  for (const id of removed) result.delete(id);
  return result;
}

function apply(change: Change): void {
  batch(() => {
    plans.value = changed(plans.value, change.plans, change.removed?.plans);
    rows.value = changed(rows.value, change.rows, change.removed?.runs);
  });
}

/** Show a change here, and in other tabs if they can read it from storage. */
export function announce(change: Change): void {
  apply(change);
  if (!hasUnsaved.value) otherTabs?.postMessage(change);
}

export function reportSaving({ unsaved, weightsLost }: Saved): void {
  if (unsaved) {
    storageProblem.value = unsaved;
    hasUnsaved.value = true;
  }
  if (weightsLost) notify("The browser's storage is full, so some runs' weights were not kept.");
}

export async function savePlan(plan: StoredPlan, manifest?: object): Promise<void> {
  apply({ plans: [plan] });
  reportSaving(await withStorage((api) => api.putPlan(plan, JSON.stringify(manifest))));
  announce({ plans: [plan] });
}

/** Store a run, whose arrays are given away. It shows once its row is announced. */
export async function storeRun(place: RunPlace, parts: RunParts): Promise<RunRow> {
  const arrays = [parts.weights, parts.outputs].flatMap((pair) => Object.values(pair ?? {}));
  const buffers = new Set(arrays.map((array) => array.buffer as ArrayBuffer));
  const saved = await withStorage((api) => api.putRun(place, transfer(parts, [...buffers])));
  reportSaving(saved);
  return saved.row;
}

/** A plan goes with its last run, or when it is named. */
export async function deleteRuns(doomed: RunRow[], plan?: string): Promise<void> {
  await findRunningPlans();
  if (doomed.some((row) => runningPlans.value.has(row.plan) || row.plan === live.value?.plan)) {
    throw new Error("their plan is still running; wait for it or stop it");
  }
  const runs = new Set(doomed.map((row) => row.id));
  const emptied = new Set([...doomed.map((row) => row.plan), ...(plan ? [plan] : [])]);
  for (const row of rows.value.values()) if (!runs.has(row.id)) emptied.delete(row.plan);
  const removed = { runs: [...runs], plans: [...emptied] };
  await withStorage((api) => api.remove(removed.runs, removed.plans));
  apply({ removed });
  otherTabs?.postMessage({ removed } satisfies Change);
}
