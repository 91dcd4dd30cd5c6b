// What the runs in scope show. Every number and sentence here comes from Python's analysis.
import type { Analysis, CohortAnalysis, Problem } from "../../generated/page";
import { Chart } from "../chart/Chart";
import { colorOf } from "../chart/layout";
import { plural } from "../format";
import { DataTable } from "../parts/DataTable";
import { Help } from "../parts/Help";
import { Fold, Waiting } from "../parts/Lazy";
import { usePages } from "../parts/Pager";
import { findings, scopeIsTraining } from "../state/findings";
import { activeSession } from "../state/session";
import { TERMS } from "../terms";
import { Advice } from "./Advice";
import { ScopeChoice } from "./ScopeChoice";
import { Verdict } from "./Verdict";
import "./findings.css";

const MAIN_TABLES = ["best", "arms", "seeds", "accuracy"];
const [ARMS_A_PAGE, CHARTS_A_PAGE] = [4, 6];

export function Findings() {
  return (
    <section class="card findings" aria-labelledby="findings-title">
      <header class="row">
        <span class="label">
          <h2 id="findings-title" tabIndex={-1}>
            Findings
          </h2>
          <Help about="the findings" text={`${TERMS.findings} ${TERMS.checkpoints}`} />
        </span>
        <ScopeChoice />
      </header>
      <div class="stack">
        <Advice />
        <Body />
      </div>
    </section>
  );
}

function Body() {
  const { value, error, loading } = findings.value;
  if (value) return <Report analysis={value.analysis} />;
  if (loading) return <Waiting>Analysing the runs in Python</Waiting>;
  if (error) {
    return (
      <p class="error" role="alert">
        The analysis failed, but the runs are kept. {error}.{" "}
        <button type="button" onClick={findings.retry}>
          Try again
        </button>
      </p>
    );
  }
  return (
    <p class="empty">
      {scopeIsTraining.value || activeSession.value
        ? "The findings come when the plan has ended. Watching them change would invite stopping at a lucky seed."
        : "After a run, this says whether the change helped, and how sure you can be."}
    </p>
  );
}

export function Report({ analysis }: { analysis: Analysis }) {
  const rates = Object.entries(analysis.selected_rates).map(
    ([arm, lr]) => `${arm} ${lr ?? "none"}`,
  );
  const notes = Object.values(analysis.comparisons).flatMap((each) => each.notes);
  const tested = Object.values(analysis.arms).some((arm) => arm.final_accuracy);
  return (
    <>
      <Cohort cohort={analysis} />
      {rates.length > 0 && <p>Learning rates chosen by tuning: {rates.join(", ")}.</p>}
      {Object.entries(analysis.cohorts).map(([name, cohort]) => (
        <Fold key={name} title={`Also in this study: ${name}`} open={!tested}>
          <p class="muted">{cohort.description}</p>
          <Cohort cohort={cohort} />
        </Fold>
      ))}
      {analysis.problems.length > 0 && <Problems problems={analysis.problems} />}
      <ul class="notes muted">
        {[...new Set([...analysis.notes, ...notes])].slice(0, 8).map((note) => (
          <li>{note}</li>
        ))}
        {tested && (
          <li>
            Each look at test results spends a little of their worth: choose settings by them often
            enough, and you overfit them too. Tune on the validation curves.
          </li>
        )}
      </ul>
    </>
  );
}

function Cohort({ cohort }: { cohort: CohortAnalysis }) {
  const byArm = [...Map.groupBy(cohort.findings, (finding) => finding.arm)];
  const [arms, armPager] = usePages(byArm, ARMS_A_PAGE, "arms");
  // Where the findings' curves would only repeat the ones above, they are folded away.
  const isCurve = (id: string) => id.startsWith("curve-");
  const isSlight = (id: string) => isCurve(id) || (id.startsWith("depth-") && byArm.length < 2);
  const [charts, chartPager] = usePages(
    cohort.charts.filter((c) => !isSlight(c.id)),
    CHARTS_A_PAGE,
    "charts",
  );
  const slight = cohort.charts.filter((chart) => isSlight(chart.id));
  const [main, more] = [true, false].map((wanted) =>
    cohort.tables.filter((table) => MAIN_TABLES.includes(table.id) === wanted),
  );
  return (
    <>
      {arms.map(([arm, sentences]) => (
        <ul class="sentences" style={{ borderColor: colorOf(cohort.arms[arm]?.color ?? null) }}>
          {sentences.map((finding) => (
            <li data-topic={finding.topic}>
              <Verdict {...{ finding }} />
              <span>{finding.text}</span>
            </li>
          ))}
        </ul>
      ))}
      {armPager}
      {charts.length > 0 && (
        <div class="charts">
          {charts.map((chart) => (
            <Chart key={chart.id} chart={chart} />
          ))}
        </div>
      )}
      {chartPager}
      {main.map((table) => (
        <DataTable key={table.id} table={table} />
      ))}
      {slight.length + more.length > 0 && (
        <Fold title="More charts and tables">
          <div class="charts">
            {slight.map((chart) => (
              <Chart key={chart.id} chart={chart} />
            ))}
          </div>
          {more.map((table) => (
            <DataTable key={table.id} table={table} />
          ))}
        </Fold>
      )}
    </>
  );
}

function Problems({ problems }: { problems: Problem[] }) {
  const alike = Map.groupBy(problems, ({ arm, kind, reason }) =>
    JSON.stringify([arm, kind, reason]),
  );
  const [groups, pager] = usePages([...alike.values()], 10, "reasons");
  const runs = new Set(problems.map((problem) => problem.run)).size;
  return (
    <Fold title={`Why ${plural(runs, "run is", "runs are")} not compared`} open={alike.size < 4}>
      <ul class="problems">
        {groups.map(([{ arm, run, kind, reason }, ...others]) => (
          <li>
            <b>{arm || run}</b>, {plural(others.length + 1, "run")} {kind.replace("-", " ")}:{" "}
            {reason}.
          </li>
        ))}
      </ul>
      {pager}
    </Fold>
  );
}
