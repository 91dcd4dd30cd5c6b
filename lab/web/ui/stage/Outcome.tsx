// Beside Run, where the visitor is looking when a plan ends: its answer in a few words.
import type { Analysis, Finding } from "../../generated/page";
import { Verdict } from "../findings/Verdict";
import { percent, plural } from "../format";
import { Waiting } from "../parts/Lazy";
import { findings } from "../state/findings";
import { lastPlan } from "../state/live";
import { scope, scopePlan, scopeRows, showFindings } from "../state/view";

const TOPICS: Partial<Record<Finding["topic"], string>> = {
  selected: "Accuracy, selected",
  final: "Accuracy, final",
  speed: "Training",
};

export function Outcome() {
  if (lastPlan.value?.id !== scope.value) return null;
  const { value, loading } = findings.value;
  const lone = scopeRows.value.length === 1 && scopeRows.value[0].test;
  const diverged = scopeRows.value.filter((row) => row.status === "diverged").length;
  return (
    <div class="row outcome-line" id="outcome">
      {lone ? (
        <span>
          Test accuracy <b>{percent(lone.selected.accuracy)}</b> at the selected checkpoint,{" "}
          <b>{percent(lone.final.accuracy)}</b> at the final one
        </span>
      ) : value ? (
        <Answer analysis={value.analysis} />
      ) : (
        loading && <Waiting>Analysing</Waiting>
      )}
      {diverged > 0 && (
        <span class={scopePlan.value?.study ? "muted" : "error"}>
          {plural(diverged, "run")} diverged
        </span>
      )}
      <button type="button" class="link" onClick={() => showFindings(scope.value)}>
        See the findings
      </button>
    </div>
  );
}

function Answer({ analysis }: { analysis: Analysis }) {
  const compared = Object.keys(analysis.comparisons);
  if (compared.length > 1) return <span>{compared.length} comparisons are ready</span>;
  if (!compared.length) return <span>{plural(scopeRows.value.length, "run")} ended</span>;
  return (
    <>
      {analysis.findings
        .filter(({ topic }) => topic in TOPICS)
        .map((finding) => (
          <span class="answer">
            {TOPICS[finding.topic]} <Verdict {...{ finding }} />
          </span>
        ))}
    </>
  );
}
