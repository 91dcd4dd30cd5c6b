// What the visitor must not miss: unsaved results, a plan to go on with, and messages.
import { isFinished, type StoredPlan } from "../storage/types";
import { whole } from "./format";
import { findings } from "./state/findings";
import { attempt, dismiss, notices } from "./state/notices";
import { runningPlans } from "./state/presence";
import {
  deleteRuns,
  hasUnsaved,
  plansNewestFirst,
  rowsInOrder,
  savePlan,
  storageProblem,
} from "./state/runs";
import { activeSession } from "./state/session";
import { goOn } from "./state/start";
import { exportAll } from "./state/transfer";
import { scope } from "./state/view";

export function Banners() {
  const resumable = plansNewestFirst.value.filter(
    ({ id, link, state }) =>
      link &&
      !runningPlans.value.has(id) &&
      (state === "open" || (state === "stopped" && id === scope.value)),
  );
  return (
    <div class="banners">
      {storageProblem.value && (
        <p class="notice row" role="alert" id="unsaved">
          <span>
            This browser's storage cannot be used ({storageProblem.value}), so new results last only
            until this tab closes.
          </span>
          {hasUnsaved.value && (
            <button type="button" onClick={() => attempt("export", exportAll)}>
              Export all runs
            </button>
          )}
        </p>
      )}
      {!activeSession.value &&
        resumable.slice(0, 3).map((plan) => <Unfinished key={plan.id} plan={plan} />)}
    </div>
  );
}

function Unfinished({ plan }: { plan: StoredPlan }) {
  const rows = rowsInOrder.value.filter((row) => row.plan === plan.id);
  const leave = () =>
    rows.length ? savePlan({ ...plan, state: "finished" }) : deleteRuns([], plan.id);
  return (
    <p class="notice row unfinished">
      <span>
        <b>{plan.title}</b> was {plan.state === "open" ? "interrupted" : "stopped"} after{" "}
        {whole(rows.filter(isFinished).length)} of {whole(plan.total)} runs.
      </span>
      <button type="button" onClick={() => attempt("go on", () => goOn(plan))}>
        Go on
      </button>
      <button type="button" onClick={() => attempt("close the plan", leave)}>
        Leave it
      </button>
    </p>
  );
}

export function Toasts() {
  const [first] = findings.value.value?.analysis.findings ?? [];
  return (
    <div class="toasts" aria-live="polite">
      {notices.value.map((notice) => (
        <p key={notice.text} class={`toast row ${notice.kind}`}>
          <span>{notice.text}</span>
          <button type="button" onClick={() => dismiss(notice)}>
            Dismiss
          </button>
        </p>
      ))}
      <p class="unseen">
        {activeSession.value ? "Training." : first && `Findings are ready. ${first.text}`}
      </p>
    </div>
  );
}
