// The analysis of the runs in scope. All statistics are Python's.
import { computed } from "@preact/signals";
import type { Analysis } from "../../generated/page";
import { python } from "../../python/python";
import { withStorage } from "../../storage/client";
import type { RunRow } from "../../storage/types";
import { runningPlans } from "./presence";
import { activeSession } from "./session";
import { asyncComputed } from "./task";
import { ALL_RUNS, scope, scopePlan, scopeRows } from "./view";

export interface Findings {
  analysis: Analysis;
  /** By the ids that the analysis uses. */
  rows: Map<string, RunRow>;
}

/** Call a function of depthlab.page.findings on the runs in scope. */
export async function callOnScope<T>(name: string): Promise<[T, Findings["rows"]]> {
  const plan = scopePlan.value;
  const rows = new Map(scopeRows.value.map((row) => [plan ? row.name : row.id, row]));
  const title = plan?.title ?? (scope.value === ALL_RUNS ? "All runs" : "Ticked runs");
  const records = await withStorage((api) => api.records([...rows].map(([key, r]) => [key, r.id])));
  const manifest = plan ? await withStorage((api) => api.manifest(plan.id)) : null;
  return [await python.call<T>(`depthlab.page.findings.${name}`, [records, manifest, title]), rows];
}

/** Findings wait for the plan's end: a look at each new seed invites stopping at a lucky one. */
export const scopeIsTraining = computed(() => {
  const plan = scopePlan.value;
  if (!plan) return Boolean(activeSession.value);
  return plan.state === "open" && (Boolean(activeSession.value) || runningPlans.value.has(plan.id));
});

export const findings = asyncComputed<Findings>(
  () => {
    if (scopeIsTraining.value || !scopeRows.value.length) return false;
    return scope.value + scopeRows.value.map((row) => row.id + row.status).join();
  },
  async () => {
    const [analysis, rows] = await callOnScope<Analysis>("analyze");
    return { analysis, rows };
  },
  50,
);

/** By run id: its arm as the findings name and colour it. */
export const armsInFindings = computed(() => {
  const arms = new Map<string, { name: string; color: number }>();
  const { analysis, rows } = findings.value.value ?? {};
  for (const cohort of analysis ? [analysis, ...Object.values(analysis.cohorts)] : []) {
    for (const [name, { color, runs }] of Object.entries(cohort.arms)) {
      for (const run of runs) arms.set(rows?.get(run.id)?.id ?? "", { name, color });
    }
  }
  return arms;
});
