// The page's export. depthlab/page/imports.py and `depthlab analyze` read it.
import { type RunRecord, VERSION } from "../generated/core";
import { EXPORT_HEADER } from "../generated/page";
import { confusion, outputsName } from "./outputs";
import { read } from "./shelf";
import type { ByEndpoint, RunRow } from "./types";

const PRECISION = 1e5;

/** `more` joins the top level. Built run by run, since the whole may outgrow a string. */
export async function exportJson(rows: RunRow[], more: object): Promise<Blob> {
  const plans = [];
  for (const id of new Set(rows.map((row) => row.plan))) {
    const { title = "", study = "" } = (await read("plans", id)) ?? {};
    plans.push({ id, title, study, manifest: JSON.parse((await read("manifests", id)) ?? "null") });
  }
  const exported = new Date().toISOString();
  const head = JSON.stringify({ ...EXPORT_HEADER, version: VERSION, exported, ...more, plans });
  const parts: BlobPart[] = [`${head.slice(0, -1)},"runs":[\n`];
  for (const [index, row] of rows.entries()) {
    parts.push(new Blob([index ? ",\n" : "", JSON.stringify(await exportedRun(row))]));
  }
  return new Blob([...parts, "\n]}\n"], { type: "application/json" });
}

async function exportedRun({ id, plan, name }: RunRow): Promise<object> {
  const record: RunRecord = JSON.parse(await recordText(id));
  const [outputs, { test }] = [await read("outputs", id), record];
  const classes = record.data.classes.length;
  const both = <T>(make: (endpoint: "selected" | "final") => T): ByEndpoint<T> => ({
    selected: make("selected"),
    final: make("final"),
  });
  return {
    id: `${plan}/${name}`,
    plan,
    name,
    record,
    confusion: test && both((at) => confusion(test.labels, test[at].predictions, classes)),
    [outputsName(record.spec.loss)]: outputs ? both((at) => rounded(outputs[at], classes)) : null,
  };
}

function rounded(values: Float32Array, classes: number): number[][] {
  const rows = [];
  for (let start = 0; start < values.length; start += classes) {
    const row = [];
    for (let i = start; i < start + classes; i++) {
      row.push(Math.round(values[i] * PRECISION) / PRECISION);
    }
    rows.push(row);
  }
  return rows;
}

export async function recordText(id: string): Promise<string> {
  const text = await read("records", id);
  if (text === undefined) throw new Error("a run is no longer in the browser's storage");
  return text;
}
