// The datasets on offer: the built-in ones, and those that the visitor has brought.
import { signal } from "@preact/signals";
import { BUILTIN_DATASETS } from "../../generated/core";
import { addDataset, removeDataset } from "../../lab";
import { withStorage } from "../../storage/client";
import { reportSaving } from "./runs";

const BUILTIN = Object.keys(BUILTIN_DATASETS);
export const datasetNames = signal(BUILTIN);
let otherTabs: BroadcastChannel | undefined;

export async function loadDatasets(): Promise<void> {
  otherTabs = new BroadcastChannel("depthlab datasets");
  otherTabs.onmessage = refresh;
  await refresh();
}

async function refresh(): Promise<void> {
  const kept = await withStorage((api) => api.datasets());
  for (const { name, files } of kept) await addDataset(name, files);
  const names = [...BUILTIN, ...kept.map((each) => each.name)];
  for (const name of datasetNames.value) if (!names.includes(name)) removeDataset(name);
  datasetNames.value = names;
}

/** Offer a dataset, now and after a reload. `files` holds manifest.json and the shards. */
export async function keepDataset(name: string, files: Record<string, Blob>): Promise<void> {
  await addDataset(name, files);
  reportSaving(await withStorage((api) => api.putDataset(name, files)));
  await refresh();
  otherTabs?.postMessage(null);
}

export async function datasetFiles(name: string): Promise<Record<string, Blob>> {
  const kept = (await withStorage((api) => api.datasets())).find((each) => each.name === name);
  if (!kept) throw new Error(`${name} is no longer in this browser`);
  return kept.files;
}

export async function forgetDataset(name: string): Promise<void> {
  await withStorage((api) => api.removeDataset(name));
  await refresh();
  otherTabs?.postMessage(null);
}
