// The page's side of the storage worker.
import { type Remote, wrap } from "comlink";
import type { StorageApi } from "./storage.worker";

let api: Remote<StorageApi> | undefined;
/** The rejections of the calls in flight. */
const pending = new Set<(error: Error) => void>();

function start(): Remote<StorageApi> {
  const worker = new Worker(new URL("storage.worker.js", import.meta.url), { type: "module" });
  worker.onerror = (event) => {
    // An error with a message was thrown in a worker that lives on, with all that it holds.
    if (event.message) return;
    api = undefined;
    for (const reject of pending) reject(new Error("the script for storage did not load"));
  };
  return wrap<StorageApi>(worker);
}

export function withStorage<T>(task: (api: Remote<StorageApi>) => Promise<T>): Promise<T> {
  api ??= start();
  const result = task(api);
  return new Promise((resolve, reject) => {
    pending.add(reject);
    result.then(resolve, reject).finally(() => pending.delete(reject));
  });
}
