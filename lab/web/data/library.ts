// The datasets that this page knows, and their shards, each fetched once for all workers.
import { BUILTIN_DATASETS, type Manifest, type Shard } from "../generated/core";
import type { ShardSource } from "./dataset";
import { download } from "./download";

const added = new Map<string, { manifest: Manifest; files: Record<string, Blob> }>();

/** Make a dataset available to specs under `name`. `files` holds manifest.json and the shards. */
export async function addDataset(name: string, files: Record<string, Blob>): Promise<Manifest> {
  if (Object.hasOwn(BUILTIN_DATASETS, name))
    throw new Error(`${name} is a built-in dataset's name`);
  const manifest: Manifest = JSON.parse(await files["manifest.json"].text());
  added.set(name, { manifest, files });
  return manifest;
}

export function removeDataset(name: string): void {
  added.delete(name);
}

export function manifestOf(name: string): Manifest {
  if (Object.hasOwn(BUILTIN_DATASETS, name)) return BUILTIN_DATASETS[name];
  const manifest = added.get(name)?.manifest;
  if (manifest) return manifest;
  const known = [...Object.keys(BUILTIN_DATASETS), ...added.keys()].join(", ");
  throw new Error(`dataset: ${name} is not one of this page's datasets (${known})`);
}

interface Transfer {
  blob: Promise<Blob>;
  received: number;
  bytes: number;
  /** It is cancelled when the last of those who wait for it has stopped. */
  waiting: number;
  cancel: AbortController;
}

const transfers = new Map<string, Transfer>();
const suspect = new Set<string>();
const watchers = new Set<() => void>();

function startTransfer(dataset: string, shard: Shard): Transfer {
  const cancel = new AbortController();
  const blob = download(new URL(`../data/${dataset}/${shard.file}`, import.meta.url), {
    bytes: shard.bytes,
    signal: cancel.signal,
    reload: suspect.has(shard.sha256),
    onBytes(received) {
      transfer.received = received;
      for (const watcher of watchers) watcher();
    },
  });
  const transfer = { blob, received: 0, bytes: shard.bytes, waiting: 0, cancel };
  blob.catch(() => transfers.get(shard.sha256) === transfer && discard(shard));
  transfers.set(shard.sha256, transfer);
  return transfer;
}

function discard(shard: Shard): void {
  transfers.delete(shard.sha256);
  suspect.add(shard.sha256);
}

export type DownloadListener = (received: number, total: number) => void;

/** One reader's access to a dataset's shards. Its signal cancels what only it waits for. */
export function shardSource(
  dataset: string,
  signal: AbortSignal,
  onDownload?: DownloadListener,
): ShardSource {
  const files = added.get(dataset)?.files;
  const wanted: Transfer[] = [];
  const sum = (key: "received" | "bytes") => wanted.reduce((total, each) => total + each[key], 0);
  return {
    discard,
    async read(shard) {
      signal.throwIfAborted();
      if (files) return files[shard.file] ?? Promise.reject(new Error(`${shard.file} is missing`));
      const transfer = transfers.get(shard.sha256) ?? startTransfer(dataset, shard);
      const watcher = () => onDownload?.(sum("received"), sum("bytes"));
      const { promise: stopped, reject } = Promise.withResolvers<never>();
      const stop = () => reject(signal.reason);
      wanted.push(transfer);
      watchers.add(watcher);
      signal.addEventListener("abort", stop);
      transfer.waiting++;
      try {
        return await Promise.race([transfer.blob, stopped]);
      } finally {
        watchers.delete(watcher);
        signal.removeEventListener("abort", stop);
        if (--transfer.waiting === 0 && transfer.received < transfer.bytes) {
          transfers.delete(shard.sha256);
          transfer.cancel.abort();
        }
      }
    },
  };
}
