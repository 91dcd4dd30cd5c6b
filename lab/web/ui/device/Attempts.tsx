// How a run's engine was chosen: each attempt, its time and its reason.
import type { Attempt, RunRecord } from "../../generated/core";
import { Scroll } from "../parts/Scroll";
import { engineName, sentence, stepText } from "./format";
import "./device.css";

export function Attempts({ record }: { record: RunRecord }) {
  const { backend, environment, attempts } = record;
  const outcome = (attempt: Attempt) =>
    !attempt.passed ? "Not used" : attempt.backend === backend ? "Chosen" : "Qualified";
  return (
    <div class="stack engines">
      <p>
        Engine: <strong>{engineName(backend)}</strong> ({environment.variant}).{" "}
        <span class="muted">Device: {environment.device}.</span>
      </p>
      {attempts.length > 0 && (
        <Scroll label="Engines that were tried">
          <table>
            <thead>
              <tr>
                <th scope="col">Engine</th>
                <th scope="col">Outcome</th>
                <th scope="col">Step</th>
                <th scope="col">Check took</th>
                <th scope="col" class="reason">
                  Reason
                </th>
              </tr>
            </thead>
            <tbody>
              {attempts.map((attempt) => (
                <tr key={attempt.backend}>
                  <th scope="row">{engineName(attempt.backend)}</th>
                  <td class={attempt.passed ? "passed" : "muted"}>{outcome(attempt)}</td>
                  <td>{stepText(attempt.step_ms)}</td>
                  <td>{attempt.seconds.toFixed(2)} s</td>
                  <td class="reason">{sentence(attempt.reason)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </Scroll>
      )}
    </div>
  );
}
