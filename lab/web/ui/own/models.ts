// Model files, written and read by Python.
import { manifestOf } from "../../data/library";
import type { RunRecord, Spec } from "../../generated/core";
import { MAX_PAGE_BYTES } from "../../generated/own";
import { python } from "../../python/python";
import type { Endpoint } from "../../run/job";
import { datasetNames } from "../state/datasets";
import { trainingData } from "./datasetOf";

export type ModelKind = "safetensors" | "onnx" | "py";

export interface LoadedModel {
  spec: Spec;
  checkpoint: Endpoint;
  epoch: number;
  weights: Float32Array;
}

const call = <T>(name: string, ...args: unknown[]) =>
  python.call<T>(`depthlab.export.bridge.${name}`, args, { packages: ["numpy"] });

export function epochOf(record: RunRecord, endpoint: Endpoint): number {
  return (endpoint === "selected" ? record.selected_epoch : record.history.at(-1)?.epoch) ?? 0;
}

/** `removed` counts branches from 1, and matters to ONNX alone. */
export async function modelFile(
  kind: ModelKind,
  record: RunRecord,
  checkpoint: Endpoint,
  weights: Float32Array,
  removed: number[],
): Promise<Blob> {
  const model = [record.spec, await trainingData(record), checkpoint, epochOf(record, checkpoint)];
  const bytes = await call<Uint8Array<ArrayBuffer>>("write", kind, ...model, weights, removed);
  return new Blob([bytes], { type: "application/octet-stream" });
}

/** Read a .safetensors file. Its spec then names a dataset that this page holds. */
export async function loadModel(file: File): Promise<LoadedModel> {
  if (file.size > MAX_PAGE_BYTES) throw new Error(`${file.name} is larger than the page can read`);
  const manifests = Object.fromEntries(datasetNames.value.map((name) => [name, manifestOf(name)]));
  type Read = Omit<LoadedModel, "weights"> & { weights: Uint8Array };
  const model = await call<Read>("read", file, manifests);
  return { ...model, weights: new Float32Array(model.weights.slice().buffer) };
}
