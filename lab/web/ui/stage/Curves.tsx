// Validation curves, one line for each run in scope.
import { computed } from "@preact/signals";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Checkpoint } from "../../generated/core";
import type { Series } from "../../generated/page";
import { withStorage } from "../../storage/client";
import { Chart } from "../chart/Chart";
import { axisOf, type Drawable, PALETTE_SIZE } from "../chart/layout";
import { short } from "../format";
import { Segments } from "../parts/controls";
import { Help } from "../parts/Help";
import { armsInFindings } from "../state/findings";
import { type LiveRun, live } from "../state/live";
import { attempt } from "../state/notices";
import { scope, scopeRows } from "../state/view";
import { TERMS } from "../terms";

const [MAX_RUNS, MAX_POINTS] = [100, 200];
const storedRows = computed(() => scopeRows.value.slice(-MAX_RUNS));
const growing = computed(() => (live.value?.plan === scope.value ? [...live.value.runs] : []));
/** Changes only with a checkpoint, where `growing` changes with every report. */
const growth = computed(() => growing.value.map((run) => run.id + run.history.length).join());

/** By run id: its history, and the status of the stored run that it was read from. */
const histories = new Map<string, { history: Checkpoint[]; status?: string }>();

function useRuns(): LiveRun[] {
  const [rows, arms, grown] = [storedRows.value, armsInFindings.value, growth.value];
  const [reads, setReads] = useState(0);
  useEffect(() => {
    const unread = rows.filter((row) => histories.get(row.id)?.status !== row.status);
    if (!unread.length) return;
    attempt("read the curves", async () => {
      const read = await withStorage((api) => api.histories(unread.map((row) => row.id)));
      for (const [i, { id, status }] of unread.entries())
        histories.set(id, { history: read[i], status });
      setReads((count) => count + 1);
    });
  }, [rows]);
  return useMemo(() => {
    for (const { id, history } of growing.peek())
      if (!histories.get(id)?.status) histories.set(id, { history });
    const runs = new Map<string, LiveRun>();
    for (const { id, arm, color, spec } of rows) {
      const { name = arm, color: shown = color } = arms.get(id) ?? {};
      runs.set(id, {
        id,
        arm: name,
        color: shown,
        spec,
        history: histories.get(id)?.history ?? [],
      });
    }
    for (const run of growing.peek()) runs.set(run.id, run);
    for (const id of histories.keys()) if (!runs.has(id)) histories.delete(id);
    return [...runs.values()].filter((run) => run.history.length);
  }, [rows, arms, grown, reads]);
}

function curveChart(runs: LiveRun[], measure: "accuracy" | "loss", byTime: boolean): Drawable {
  const xOf = (point: Checkpoint) => (byTime ? point.train_seconds : point.epoch);
  const yOf = (point: Checkpoint) => point.validation[measure] * (measure === "loss" ? 1 : 100);
  const series = runs.map(({ arm, color, history }): Series => {
    const stride = Math.ceil(history.length / MAX_POINTS);
    const shown = history.filter((_, i) => i % stride === 0 || i === history.length - 1);
    return {
      ...{ name: arm, color, x: shown.map(xOf), y: shown.map(yOf), low: [], high: [] },
      ...{
        line: color % PALETTE_SIZE < PALETTE_SIZE / 2 ? "solid" : "dashed",
        points: shown.length === 1,
        legend: true,
      },
    };
  });
  const [id, title] = [`live-${measure}`, `Validation ${measure}`];
  const xLabel = byTime ? "Training time, s" : "Epoch";
  const yLabel = measure === "loss" ? "Loss" : "Accuracy, %";
  const include = byTime ? [] : runs.map((run) => run.spec.epochs);
  const rowsOf = ({ arm, spec, history }: LiveRun) =>
    history.map((point) => [arm, String(spec.seed), short(xOf(point)), short(yOf(point))]);
  return {
    ...{ id, title, kind: "lines", series, markers: [] },
    caption:
      scopeRows.peek().length > MAX_RUNS
        ? `The latest ${MAX_RUNS} runs.`
        : "One line for each run.",
    x: axisOf(xLabel, { integer: !byTime, include }),
    y: axisOf(yLabel, { log: measure === "loss" }),
    table: () => ({
      id,
      title,
      columns: ["Arm", "Seed", xLabel, yLabel],
      rows: runs.flatMap(rowsOf),
    }),
  };
}

export function Curves() {
  const [chosen, setByTime] = useState<boolean>();
  const runs = useRuns();
  // By epoch, runs of one epoch would all lie in one column.
  const byTime = chosen ?? (runs.length > 0 && runs.every((run) => run.spec.epochs === 1));
  const charts = useMemo(
    () => [curveChart(runs, "accuracy", byTime), curveChart(runs, "loss", byTime)],
    [runs, byTime],
  );
  return (
    <section class="card curves" aria-labelledby="curves-title">
      <header class="row">
        <span class="label">
          <h2 id="curves-title">Learning curves</h2>
          <Help about="the curves" text={TERMS.curves} />
        </span>
        <Segments
          label="Horizontal axis"
          value={byTime}
          options={[
            [false, "By epoch"],
            [true, "By time"],
          ]}
          onChange={setByTime}
        />
      </header>
      <div class="charts">
        {charts.map((chart) => (
          <Chart chart={chart} empty="Curves appear here as the models train." />
        ))}
      </div>
    </section>
  );
}
