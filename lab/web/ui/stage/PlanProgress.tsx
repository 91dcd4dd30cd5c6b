import { useEffect, useState } from "preact/hooks";
import { duration, whole } from "../format";
import { Help } from "../parts/Help";
import { live } from "../state/live";
import { activeSession } from "../state/session";
import { TERMS } from "../terms";

const TICK_MS = 500;

export function PlanProgress() {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(performance.now()), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  if (!live.value) return null;
  const { began, waiting, backend, total, reused, ended, seconds, runs } = live.value;
  const reports = runs.flatMap((run) => run.progress ?? []);
  const done = reports.reduce((sum, each) => sum + each.steps / each.totalSteps, ended);
  const clock = (name: keyof typeof seconds) =>
    `${reports.reduce((sum, each) => sum + each.seconds[name], seconds[name]).toFixed(1)} s`;
  const elapsed = (performance.now() - began) / 1000;
  const training = done > 0 && !activeSession.value?.signal.aborted;
  const left =
    elapsed > 3 ? `, about ${duration((elapsed * (total - reused - done)) / done)} left` : "";
  return (
    <>
      <progress aria-label="The plan's progress" max={total || 1} value={reused + done} />
      <p class="clocks muted">
        <span id="plan-progress">
          {training
            ? `${whole(reused + ended)} of ${whole(total)} runs on ${backend}${left}`
            : `${waiting}…`}
        </span>
        <span id="clocks">
          Training {clock("train")} · evaluation {clock("evaluate")} · elapsed {elapsed.toFixed(1)}{" "}
          s
          <Help about="the clocks" text={TERMS.clocks} />
        </span>
      </p>
    </>
  );
}
