// What is on show.
import { computed, signal } from "@preact/signals";
import type { Spec } from "../../generated/core";
import type { Endpoint } from "../../run/job";
import { NO_FRAMING } from "./link";
import { plans, plansNewestFirst, rowsInOrder } from "./runs";

export const framing = signal(NO_FRAMING);

export const panel = signal("runs");

export function openPanel(id: string): void {
  panel.value = id;
  requestAnimationFrame(() => document.getElementById("panels")?.scrollIntoView());
}

/** Files dropped on the page that are neither a study nor results. Whoever takes them clears it. */
export const dropped = signal<{ files: File[]; entries: FileSystemEntry[] } | null>(null);

/** Likewise, a Python file. */
export const droppedScript = signal<File | null>(null);

export const [ALL_RUNS, TICKED_RUNS] = ["*all", "*ticked"];
/** A plan's id, or one of the two above. */
export const chosenScope = signal("");
export const ticked = signal<ReadonlySet<string>>(new Set());

/** Whose curves, findings and export the page gives. */
export const scope = computed(() => {
  const chosen = chosenScope.value;
  const exists = chosen === ALL_RUNS || chosen === TICKED_RUNS || plans.value.has(chosen);
  return exists ? chosen : (plansNewestFirst.value[0]?.id ?? "");
});

export function showFindings(id: string): void {
  chosenScope.value = id;
  document.querySelector(".findings")?.scrollIntoView();
  document.getElementById("findings-title")?.focus({ preventScroll: true });
}

export const scopePlan = computed(() => plans.value.get(scope.value));

export const scopeRows = computed(() => {
  const [all, chosen] = [rowsInOrder.value, scope.value];
  if (chosen === ALL_RUNS) return all;
  return all.filter((row) =>
    chosen === TICKED_RUNS ? ticked.value.has(row.id) : row.plan === chosen,
  );
});

export interface LoadedModel {
  label: string;
  spec: Spec;
  weights: Float32Array;
  endpoint: Endpoint;
}

/** A run's id, or a model from a file. */
export const inspected = signal<string | LoadedModel>("");

export function inspectModel(subject: string | LoadedModel): void {
  inspected.value = subject;
  openPanel("inspect");
}

/** Inference with branches removed, as far as Inspect has computed it. It joins the export. */
export const inferencePreview = signal<object | null>(null);
