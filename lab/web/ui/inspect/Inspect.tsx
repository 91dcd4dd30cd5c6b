// Choosing a run, a checkpoint, and the run to show beside it.
import { useId, useMemo, useRef, useState } from "preact/hooks";
import type { Endpoint } from "../../run/job";
import type { RunRow } from "../../storage/types";
import { colorOf } from "../chart/layout";
import { Field, Segments } from "../parts/controls";
import { Help } from "../parts/Help";
import { useTask } from "../parts/hooks";
import { Contained, Waiting } from "../parts/Lazy";
import { plans, rows, rowsInOrder } from "../state/runs";
import { inspected, type LoadedModel, panel, scopeRows } from "../state/view";
import { TERMS } from "../terms";
import { baselineTest, isUnchanged, peersOf } from "./baseline";
import { Inspection } from "./Inspection";
import { loadFile, loadRun, nameOf, type Subject } from "./subject";
import "./inspect.css";
import "./branches.css";
import "./gallery.css";
import "./classes.css";
import "./pad.css";

/** The table of runs reaches the others. */
const MOST_LISTED = 200;
const BESIDE_HELP =
  "Its answers are shown in grey, and newly wrong and repaired examples are counted against it. " +
  "Any run that answered the same test examples will do; the matched baseline is chosen for you.";

type Source = RunRow | LoadedModel;

export function Inspect() {
  const source = useSource();
  if (source) return <Chosen source={source} />;
  return (
    <p class="empty">
      No runs yet. After a run, see here which test examples it gets wrong, and what it does with
      its branches removed.
    </p>
  );
}

/** What the visitor chose; else a run on show, which a hidden panel does not follow. */
function useSource(): Source | undefined {
  const [chosen, offered] = [inspected.value, useRef("")];
  if (panel.value === "inspect") {
    const among = scopeRows.value.length ? scopeRows.value : rowsInOrder.value;
    const scored = among.filter((row) => row.test);
    offered.current = (scored.find((row) => !isUnchanged(row)) ?? scored[0] ?? among[0])?.id;
  }
  if (typeof chosen !== "string") return chosen;
  return rows.value.get(chosen) ?? rows.value.get(offered.current);
}

function Chosen({ source }: { source: Source }) {
  const [chosenEndpoint, setEndpoint] = useState<Endpoint>("selected");
  const [choice, setChoice] = useState<{ source: Source; beside: string }>();
  const [row, file] = "weights" in source ? [undefined, source] : [source, undefined];
  const endpoint = file?.endpoint ?? chosenEndpoint;

  const own = useTask(
    (signal) => ("weights" in source ? loadFile(source, signal) : loadRun(source, endpoint)),
    [source, endpoint],
  );
  const [hash, all] = [(row ?? own.value)?.test?.hash, rowsInOrder.value];
  const peers = useMemo(() => peersOf(hash, all, row), [hash, all, row]);
  const baseline = useTask(async () => row && baselineTest(row), [row]);
  const besideRow = peers.find((each) =>
    choice?.source === source ? each.id === choice.beside : baseline.value?.(each),
  );
  const beside = useTask(
    async () => besideRow && loadRun(besideRow, endpoint),
    [besideRow, endpoint],
  );

  // The last pair stays while the next loads, so that the page does not jump.
  const shown = useRef<{ subject: Subject; beside?: Subject } | undefined>(undefined);
  const loading = Boolean(own.loading || baseline.loading || beside.loading);
  if (!loading) shown.current = own.value && { subject: own.value, beside: beside.value };

  const first = Math.max(0, all.indexOf(source as RunRow) - MOST_LISTED / 2);
  return (
    <div class="inspect stack" style={{ "--own": colorOf(row?.color ?? 0) }}>
      <div class="inspect-choice">
        <RunSelect
          label="Run"
          rows={all.slice(first, first + MOST_LISTED)}
          extra={file?.label}
          value={row?.id ?? ""}
          onChange={(id) => {
            inspected.value = id;
          }}
        />
        {row?.status === "completed" && (
          <div class="field">
            <span class="label">
              Checkpoint <Help about="the checkpoints" text={TERMS.checkpoints} />
            </span>
            <Segments
              label="Checkpoint"
              value={endpoint}
              onChange={(each: Endpoint) => setEndpoint(each)}
              options={[
                ["selected", `Selected, epoch ${row.selected_epoch}`],
                ["final", `Final, epoch ${row.spec.epochs}`],
              ]}
            />
          </div>
        )}
        {hash && (
          <RunSelect
            label="Beside"
            help={BESIDE_HELP}
            rows={peers.filter((each, index) => index < MOST_LISTED || each === besideRow)}
            extra="Itself, with all branches"
            value={besideRow?.id ?? ""}
            onChange={(id) => setChoice({ source, beside: id })}
          />
        )}
      </div>
      {(own.error || beside.error) && (
        <p class="error" role="alert">
          {own.error ? "This model" : "The run beside it"} cannot be inspected:{" "}
          {own.error ?? beside.error}
        </p>
      )}
      {shown.current ? (
        <div class="stack" aria-busy={loading}>
          <Contained>
            <Inspection {...shown.current} />
          </Contained>
        </div>
      ) : (
        loading && <Waiting>Reading the model</Waiting>
      )}
    </div>
  );
}

interface RunSelectProps {
  label: string;
  help?: string;
  rows: RunRow[];
  /** The text of a first option, whose value is empty. */
  extra?: string;
  value: string;
  onChange(id: string): void;
}

function RunSelect({ label, help, rows, extra, value, onChange }: RunSelectProps) {
  const id = useId();
  return (
    <Field {...{ id, label, help }}>
      <select id={id} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {extra && <option value="">{extra}</option>}
        {[...Map.groupBy(rows, (row) => row.plan)].map(([plan, members]) => (
          <optgroup key={plan} label={plans.value.get(plan)?.title ?? "Runs"}>
            {members.map((row) => (
              <option key={row.id} value={row.id}>
                {nameOf(row)}
                {row.status !== "completed" && ` (${row.status})`}
              </option>
            ))}
          </optgroup>
        ))}
      </select>
    </Field>
  );
}
