// Every stored run, plan by plan.
import { computed } from "@preact/signals";
import { useState } from "preact/hooks";
import type { RunRow } from "../../storage/types";
import { colorOf } from "../chart/layout";
import { percent, plural } from "../format";
import { Help } from "../parts/Help";
import { usePages } from "../parts/Pager";
import { Scroll } from "../parts/Scroll";
import { armsInFindings } from "../state/findings";
import { plans, rowsInOrder } from "../state/runs";
import { inspectModel, scope, showFindings, TICKED_RUNS, ticked } from "../state/view";
import { TERMS } from "../terms";
import { differences } from "./labels";
import { DeleteDialog, StorageLine, Toolbar } from "./Toolbar";
import "./runs.css";

const PAGE_ROWS = 30;
const byPlan = computed(() => Map.groupBy(rowsInOrder.value, (row) => row.plan));
const newestPlanFirst = computed(() => [...byPlan.value.values()].reverse().flat());

function tick(rows: RunRow[], on: boolean): void {
  const ids = new Set(ticked.value);
  for (const { id } of rows) on ? ids.add(id) : ids.delete(id);
  ticked.value = ids;
}

function Tick({ rows, label }: { rows: RunRow[]; label: string }) {
  const on = rows.every((row) => ticked.value.has(row.id));
  return (
    <input
      type="checkbox"
      aria-label={`Tick ${label}`}
      checked={on}
      onChange={() => tick(rows, !on)}
    />
  );
}

export function Runs() {
  const all = newestPlanFirst.value;
  const [shown, pager] = usePages(all, PAGE_ROWS, "runs", all[0]?.plan);
  const [deleting, setDeleting] = useState(false);
  const chosen = all.filter((row) => ticked.value.has(row.id));
  const labels = differences(shown);
  return (
    <div class="stack">
      <Toolbar>
        <button
          type="button"
          disabled={chosen.length < 2}
          onClick={() => showFindings(TICKED_RUNS)}
        >
          Compare ticked
        </button>
        <button type="button" disabled={!chosen.length} onClick={() => setDeleting(true)}>
          Delete ticked…
        </button>
      </Toolbar>
      {all.length ? (
        <Scroll label="Runs">
          <table class="numbers runs" aria-label="Runs">
            <thead>
              <tr>
                <th scope="col">
                  <span class="who">
                    <Tick rows={all} label="all runs" /> Run
                  </span>
                </th>
                <th scope="col">Seed</th>
                <th scope="col">
                  Test, selected <Help about="the checkpoints" text={TERMS.checkpoints} />
                </th>
                <th scope="col">at epoch</th>
                <th scope="col">Test, final</th>
                <th scope="col">Training</th>
                <th scope="col">Backend</th>
              </tr>
            </thead>
            {[...Map.groupBy(shown, (row) => row.plan)].map(([plan, rows]) => (
              <tbody key={plan}>
                <PlanRow id={plan} />
                {rows.map((row) => (
                  <Row key={row.id} row={row} label={labels.get(row.id) ?? ""} />
                ))}
              </tbody>
            ))}
          </table>
        </Scroll>
      ) : (
        <p class="empty">No runs yet. They are listed here, and kept in this browser.</p>
      )}
      {pager}
      <StorageLine />
      {deleting && <DeleteDialog doomed={chosen} onClose={() => setDeleting(false)} />}
    </div>
  );
}

function PlanRow({ id }: { id: string }) {
  const [title, rows] = [plans.value.get(id)?.title ?? "Runs", byPlan.value.get(id) ?? []];
  return (
    <tr class="plan">
      <th scope="rowgroup" colSpan={7}>
        <span class="who">
          <Tick rows={rows} label={`the runs of ${title}`} />
          {title} <span class="muted">{plural(rows.length, "run")}</span>
          {scope.value !== id && (
            <button type="button" class="link" onClick={() => showFindings(id)}>
              Show findings
            </button>
          )}
        </span>
      </th>
    </tr>
  );
}

function Row({ row, label }: { row: RunRow; label: string }) {
  const { id, arm, spec, test, status } = row;
  const name = `${arm || "run"}, seed ${spec.seed}`;
  const color = colorOf(armsInFindings.value.get(id)?.color ?? row.color);
  return (
    <tr data-status={status}>
      <th scope="row">
        <span class="who">
          <Tick rows={[row]} label={name} />
          <span class="dot" style={{ background: color }} />
          <button
            type="button"
            class="link"
            aria-label={`Inspect ${name}`}
            onClick={() => inspectModel(id)}
          >
            {arm || "run"}
          </button>
          <span class="muted differs">{label}</span>
        </span>
      </th>
      <td>{spec.seed}</td>
      {test ? (
        <>
          <td>{percent(test.selected.accuracy)}</td>
          <td>{row.selected_epoch}</td>
          <td>{percent(test.final.accuracy)}</td>
        </>
      ) : (
        <td colSpan={3} class="outcome" title={row.reason}>
          {status === "completed" ? "no test data read" : status}
        </td>
      )}
      <td>{row.seconds.train.toFixed(2)} s</td>
      <td>{row.backend}</td>
    </tr>
  );
}
