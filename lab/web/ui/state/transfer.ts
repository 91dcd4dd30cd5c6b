// Results out of the page, and into it.
import { signal } from "@preact/signals";
import type { RunRecord } from "../../generated/core";
import { MAX_IMPORT_BYTES, type Plan } from "../../generated/page";
import { python } from "../../python/python";
import { withStorage } from "../../storage/client";
import type { ByEndpoint, RunRow, StoredPlan } from "../../storage/types";
import { plural } from "../format";
import { saveFile } from "../parts/save";
import { callOnScope } from "./findings";
import { notify } from "./notices";
import { announce, plans, rows, rowsInOrder, savePlan, storeRun } from "./runs";
import { ALL_RUNS, chosenScope, inferencePreview, scopeRows } from "./view";

const PROBLEMS_SHOWN = 3;

export async function exportJson(chosen = scopeRows.value): Promise<void> {
  const more = { inference_preview: inferencePreview.value };
  saveFile("depthlab-runs.json", await withStorage((api) => api.exportJson(chosen, more)));
}

export const exportAll = () => exportJson(rowsInOrder.value);

export async function exportCsv(): Promise<void> {
  const [text] = await callOnScope<string>("csv");
  saveFile("depthlab-runs.csv", new Blob([text], { type: "text/csv" }));
}

interface PlanEntry extends Pick<StoredPlan, "id" | "title" | "study"> {
  manifest: Plan | null;
}

interface RunEntry {
  plan: string;
  name: string;
  record: RunRecord;
  outputs: ByEndpoint<Uint8Array> | null;
}

/** While an import is under way: the runs read so far. */
export const importing = signal<number | null>(null);

/** Exports, records, and results folders (zipped or not), by path. */
export async function importResults(files: Map<string, File>): Promise<void> {
  const wanted = [...files].filter(([path]) => /(^|\/)[^./][^/]*\.(jsonl?|zip)$/i.test(path));
  if (!wanted.length) throw new Error("choose an export, a run's record or a results folder");
  if (wanted.reduce((total, [, file]) => total + file.size, 0) > MAX_IMPORT_BYTES) {
    throw new Error(`the limit is ${MAX_IMPORT_BYTES / 1e6} MB at a time`);
  }
  const [known, added] = [rows.value, [] as RunRow[]];
  const armsByPlan = new Map<string, string[]>();
  const addPlan = async ({ manifest, ...entry }: PlanEntry) => {
    armsByPlan.set(entry.id, armsByPlan.get(entry.id) ?? []);
    if (plans.value.has(entry.id)) return;
    const [created, total] = [Date.now(), manifest?.runs.length ?? 0];
    await savePlan(
      { ...entry, created, total, state: "finished", link: "" },
      manifest ?? undefined,
    );
  };
  const addRun = async ({ plan, name, record, outputs }: RunEntry) => {
    const arms = armsByPlan.get(plan) ?? [];
    if (!arms.includes(record.arm)) arms.push(record.arm);
    const place = { plan, name, index: added.length, color: arms.indexOf(record.arm) };
    const floats = outputs && {
      selected: new Float32Array(outputs.selected.buffer),
      final: new Float32Array(outputs.final.buffer),
    };
    added.push(await storeRun(place, { record, outputs: floats ?? undefined }));
    if (added.length % 20 === 0) importing.value = added.length;
  };
  importing.value = 0;
  try {
    const args = [Object.fromEntries(wanted), addPlan, addRun];
    const problems = await python.call<string[]>("depthlab.page.imports.import_files", args);
    const more = problems.length - PROBLEMS_SHOWN;
    const listed = [
      ...problems.slice(0, PROBLEMS_SHOWN),
      ...(more > 0 ? [`and ${more} more`] : []),
    ];
    if (problems.length) notify(`Not imported: ${listed.join("; ")}`, "error");
    else if (!added.length) notify("The files hold no runs.");
  } finally {
    importing.value = null;
    announce({ rows: added });
  }
  if (!added.length) return;
  const repeated = added.filter((row) => known.get(row.id)?.status === row.status).length;
  const already = repeated ? `; ${repeated} were here already` : "";
  notify(`Imported ${plural(added.length - repeated, "run")}${already}.`);
  chosenScope.value = armsByPlan.size === 1 ? added[0].plan : ALL_RUNS;
}
