// All storage. In a worker, because copying a large model would stall the page.
import { expose, transfer } from "comlink";
import { messageOf } from "../errors";
import type { Checkpoint, RunRecord } from "../generated/core";
import type { Endpoint } from "../run/job";
import { summary } from "../run/scores";
import { exportJson, recordText } from "./export";
import { type Entry, hold, read, readAll, remove, unavailable, write } from "./shelf";
import {
  type ByEndpoint,
  isFinished,
  type RunParts,
  type RunPlace,
  type RunRow,
  runId,
  type StoredPlan,
  WEIGHT_BUDGET_BYTES,
} from "./types";

/** What became of something to be kept. */
export interface Saved {
  /** Why it is only in memory. */
  unsaved?: string;
  /** Storage was full, and weights made way or were not stored. */
  weightsLost?: boolean;
}

const WEIGHT_STORES = ["weights", "weightSizes"] as const;

function isFull(error: unknown): boolean {
  return (error as DOMException | null)?.name === "QuotaExceededError";
}

/** Results matter more than weights, which training can make again. */
async function keep(entries: Entry[], weightsLost = false): Promise<Saved> {
  try {
    await write(entries);
    return { weightsLost };
  } catch (error) {
    if (isFull(error) && (await evictWeights(0))) return keep(entries, true);
    hold(entries);
    return { unsaved: isFull(error) ? "it is full" : messageOf(error), weightsLost };
  }
}

/** The oldest go first. Returns whether any did. */
async function evictWeights(room: number): Promise<boolean> {
  const newestFirst = (await readAll("weightSizes")).sort((a, b) => b.saved - a.saved);
  let bytes = 0;
  const evicted = newestFirst.filter((each) => {
    bytes += each.bytes;
    return bytes > room;
  });
  if (!evicted.length) return false;
  const ids = evicted.map((each) => each.id);
  await remove([...WEIGHT_STORES], ids);
  return true;
}

async function keepWeights(id: string, weights: ByEndpoint<Float32Array>): Promise<boolean> {
  const bytes = weights.final.byteLength * (weights.final === weights.selected ? 1 : 2);
  if (bytes > WEIGHT_BUDGET_BYTES) return true;
  const entries: Entry[] = [
    ["weights", id, weights],
    ["weightSizes", id, { id, bytes, saved: Date.now() }],
  ];
  try {
    await evictWeights(WEIGHT_BUDGET_BYTES - bytes);
    await write(entries);
    return true;
  } catch {
    hold(entries);
    return false;
  }
}

function rowOf(place: RunPlace, record: RunRecord): RunRow {
  const { arm, spec, backend, status, reason, selected_epoch, seconds, hashes, test } = record;
  return {
    ...place,
    ...{ id: runId(place), arm, spec, backend, status, reason, selected_epoch, seconds, hashes },
    test: test && { hash: test.hash, selected: summary(test.selected), final: summary(test.final) },
  };
}

let queue: Promise<unknown> = Promise.resolve();

/** One change at a time, so that the weights' budget is reckoned on what is really there. */
function inTurn<A extends unknown[], R>(change: (...args: A) => Promise<R>) {
  return (...args: A): Promise<R> => {
    const result = queue.then(() => change(...args));
    queue = result.catch(() => {});
    return result;
  };
}

const api = {
  load: async () => ({
    unavailable: await unavailable,
    plans: await readAll("plans"),
    rows: await readAll("rows"),
  }),

  putPlan: inTurn((plan: StoredPlan, manifest?: string) => {
    const entries: Entry[] = [["plans", plan.id, plan]];
    return keep(manifest ? [...entries, ["manifests", plan.id, manifest]] : entries);
  }),

  /** A finished run is never replaced. `row` is the run that now has this place. */
  putRun: inTurn(async (place: RunPlace, parts: RunParts): Promise<Saved & { row: RunRow }> => {
    const { record, outputs, weights } = parts;
    const row = rowOf(place, record);
    const earlier = await read("rows", row.id).catch(() => undefined);
    if (earlier && isFinished(earlier)) return { row: earlier };
    const entries: Entry[] = [
      ["rows", row.id, row],
      ["records", row.id, JSON.stringify(record)],
    ];
    const saved = await keep(outputs ? [...entries, ["outputs", row.id, outputs]] : entries);
    if (weights && !(await keepWeights(row.id, weights))) saved.weightsLost = !saved.unsaved;
    return { ...saved, row };
  }),

  remove: inTurn(async (runs: string[], plans: string[]) => {
    await remove(["rows", "records", "outputs", ...WEIGHT_STORES], runs);
    await remove(["plans", "manifests"], plans);
  }),

  record: async (id: string): Promise<RunRecord> => JSON.parse(await recordText(id)),

  /** A JSON object for Python, of the records with these keys and ids. */
  async records(keyed: Array<[key: string, id: string]>): Promise<Blob> {
    const members = keyed.map(
      async ([key, id]) => `${JSON.stringify(key)}:${await recordText(id)}`,
    );
    return new Blob([`{${(await Promise.all(members)).join()}}`]);
  },

  histories: (ids: string[]): Promise<Checkpoint[][]> =>
    Promise.all(ids.map(async (id) => (await api.record(id)).history)),

  async manifest(plan: string): Promise<Blob | null> {
    const text = await read("manifests", plan);
    return text ? new Blob([text]) : null;
  },

  outputs: async (id: string, endpoint: Endpoint) => (await read("outputs", id))?.[endpoint],

  async weights(id: string, endpoint: Endpoint): Promise<Float32Array | undefined> {
    const copy = (await read("weights", id))?.[endpoint].slice();
    return copy && transfer(copy, [copy.buffer]);
  },

  hasWeights: async (id: string) => Boolean(await read("weightSizes", id)),

  weightBytes: async () =>
    (await readAll("weightSizes")).reduce((total, each) => total + each.bytes, 0),

  datasets: () => readAll("datasets"),
  putDataset: inTurn((name: string, files: Record<string, Blob>) =>
    keep([["datasets", name, { name, files }]]),
  ),
  removeDataset: inTurn((name: string) => remove(["datasets"], [name])),

  exportJson,
};

export type StorageApi = typeof api;
expose(api);
