// The first thing on the screen: what will be run, the button that runs it, and the network.
import { useState } from "preact/hooks";
import { duration, plural } from "../format";
import { Waiting } from "../parts/Lazy";
import { estimate, work } from "../state/estimate";
import { live } from "../state/live";
import { attempt } from "../state/notices";
import { design } from "../state/plans";
import { plans } from "../state/runs";
import { activeSession } from "../state/session";
import { type PlanKind, setup } from "../state/setup";
import { runSetup } from "../state/start";
import { type Study, study, trainerOnly } from "../state/study";
import { Diagram } from "./Diagram";
import { GpuCommand, GpuDialog } from "./GpuDialog";
import { Outcome } from "./Outcome";
import { PlanProgress } from "./PlanProgress";
import "./stage.css";

const QUESTIONS: Record<PlanKind, string> = {
  compare: "Does the change help?",
  single: "How well does this network learn?",
  ladder: "How many branches can be dropped?",
  subsets: "Which branches can be dropped?",
  study: "A study file",
};

function question(): string {
  const { plan, changes } = setup.value;
  if (plan === "compare" && changes.join() === "drop") return "Does dropping branches help?";
  return study.value.value?.title || QUESTIONS[plan];
}

export function Stage() {
  const [onGpu, setOnGpu] = useState(false);
  const session = activeSession.value;
  const refusal = trainerOnly(work.value?.map((each) => each.spec) ?? []);
  const ready = Boolean(work.value) && !refusal;
  const press = () =>
    session ? session.stop() : ready && attempt("run", () => runSetup(setup.value));
  return (
    <section class="card stage" aria-labelledby="stage-title">
      <div class="run-bar">
        <button
          type="button"
          id="run"
          class={session ? "run stop" : "run primary"}
          aria-disabled={!session && !ready}
          onClick={press}
        >
          {session ? "Stop" : "Run"}
        </button>
        <div class="summary">
          <h2 id="stage-title">{session ? <RunningTitle /> : question()}</h2>
          {session ? <PlanProgress /> : <Outlook refusal={refusal} />}
        </div>
        {!session && (
          <button
            type="button"
            class={refusal ? "elsewhere primary" : "elsewhere"}
            disabled={!work.value}
            onClick={() => setOnGpu(true)}
          >
            Run on a GPU…
          </button>
        )}
      </div>
      {!session && study.value.value && <Outline study={study.value.value} />}
      {!session && refusal && !onGpu && (
        <div class="outline">
          <GpuCommand />
        </div>
      )}
      <Diagram />
      <Outcome />
      {onGpu && <GpuDialog onClose={() => setOnGpu(false)} />}
    </section>
  );
}

function RunningTitle() {
  return <>{plans.value.get(live.value?.plan ?? "")?.title ?? question()}</>;
}

function Outlook({ refusal }: { refusal: string }) {
  const error = design.value.error || study.value.error;
  if (error) {
    return (
      <p class="error" role="alert">
        {error}{" "}
        {error.startsWith("Python") && (
          <button type="button" class="link" onClick={study.retry}>
            Try again
          </button>
        )}
      </p>
    );
  }
  if (!work.value) return <Waiting>Reading the study with Python</Waiting>;
  if (refusal) return <p class="muted">{refusal}</p>;
  const adHoc = design.value.value;
  const runs = plural(
    work.value.reduce((sum, each) => sum + each.runs, 0),
    "run",
  );
  const paired = adHoc && adHoc.arms.length > 1 ? "paired seed" : "seed";
  const { value: seconds, error: unusable } = estimate.value;
  if (unusable) return <p class="error">{unusable}</p>;
  return (
    <p class="muted" id="outlook">
      {adHoc && `${plural(adHoc.arms.length, "arm")} × ${plural(adHoc.seeds.length, paired)} = `}
      {runs}
      {seconds === undefined ? "" : `, about ${duration(seconds)} on this device`}
      {adHoc?.seeds.length === 1 && ". One seed gives no interval."}
    </p>
  );
}

const STAGES: Record<string, string> = {
  pilot: "Pilots",
  tuning: "Tuning",
  confirmation: "Confirmation",
};

function Outline({ study: { description, stages, arms } }: { study: Study }) {
  const shown = arms.slice(0, 20);
  return (
    <div class="outline">
      {description && <p>{description}</p>}
      <p class="muted">
        {Object.keys(stages).length > 1 &&
          Object.entries(stages).map(
            ([stage, runs]) => `${STAGES[stage]}: ${plural(runs, "run")}. `,
          )}
        Arms: {shown.join(", ")}
        {arms.length > shown.length ? ", …" : "."}
      </p>
    </div>
  );
}
