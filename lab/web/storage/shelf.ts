// IndexedDB, with memory behind it for whatever IndexedDB refuses.
import { type IDBPDatabase, openDB } from "idb";
import { messageOf } from "../errors";
import type { ByEndpoint, RunRow, StoredPlan } from "./types";

const FORMAT = 1;
const OPEN_WAIT_MS = 10_000;

interface Stores {
  plans: StoredPlan;
  /** A study's `Plan`, as JSON. */
  manifests: string;
  rows: RunRow;
  /** JSON. */
  records: string;
  outputs: ByEndpoint<Float32Array>;
  weights: ByEndpoint<Float32Array>;
  weightSizes: { id: string; bytes: number; saved: number };
  datasets: { name: string; files: Record<string, Blob> };
}
export type Store = keyof Stores;
export type Entry = { [S in Store]: [store: S, key: string, value: Stores[S]] }[Store];

const memory: { [S in Store]: Map<string, Stores[S]> } = {
  plans: new Map(),
  manifests: new Map(),
  rows: new Map(),
  records: new Map(),
  outputs: new Map(),
  weights: new Map(),
  weightSizes: new Map(),
  datasets: new Map(),
};

async function open(): Promise<IDBPDatabase> {
  const opening: Promise<IDBPDatabase> = openDB("depthlab", FORMAT, {
    upgrade(database) {
      for (const store of Object.keys(memory)) database.createObjectStore(store);
    },
    // A later release, in another tab, is waiting to upgrade.
    blocking: () => void opening.then((database) => database.close()),
  });
  const late = new Promise<never>((_, reject) => {
    setTimeout(reject, OPEN_WAIT_MS, new Error("it does not answer"));
  });
  return Promise.race([opening, late]);
}

const database = open();

/** Why nothing can be stored, or "". */
export const unavailable = database.then(() => "", messageOf);

/** All or nothing. Rejects if the browser refuses. */
export async function write(entries: Entry[]): Promise<void> {
  const stores = entries.map(([store]) => store);
  const transaction = (await database).transaction(stores, "readwrite");
  const puts = entries.map(async ([store, key, value]) => {
    await transaction.objectStore(store).put(value, key);
  });
  // The transaction's own error tells the cause; those of its requests may only say "aborted".
  const [done, ...requests] = await Promise.allSettled([transaction.done, ...puts]);
  for (const result of [done, ...requests]) if (result.status === "rejected") throw result.reason;
  for (const [store, key] of entries) memory[store].delete(key);
}

/** Keep until the tab closes. */
export function hold(entries: Entry[]): void {
  for (const [store, key, value] of entries)
    (memory[store] as Map<string, unknown>).set(key, value);
}

async function readable(): Promise<IDBPDatabase | undefined> {
  return (await unavailable) ? undefined : database;
}

export async function read<S extends Store>(store: S, key: string): Promise<Stores[S] | undefined> {
  return memory[store].get(key) ?? (await readable())?.get(store, key);
}

export async function readAll<S extends Store>(store: S): Promise<Array<Stores[S]>> {
  const stored = (await readable())?.transaction(store).store;
  const [keys = [], values = []] = await Promise.all([stored?.getAllKeys(), stored?.getAll()]);
  const held = memory[store];
  return [...values.filter((_, index) => !held.has(keys[index] as string)), ...held.values()];
}

export async function remove(stores: Store[], keys: string[]): Promise<void> {
  const transaction = (await readable())?.transaction(stores, "readwrite");
  const deletions = stores.flatMap((store) =>
    keys.map((key) => {
      memory[store].delete(key);
      return transaction?.objectStore(store).delete(key);
    }),
  );
  await Promise.all([...deletions, transaction?.done]);
}
