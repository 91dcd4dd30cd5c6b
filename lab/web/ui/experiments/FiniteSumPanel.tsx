// With or without replacement, on a finite sum. See docs/scaling.md.
import { useEffect } from "preact/hooks";
import { percent } from "../format";
import { NumberField } from "../parts/controls";
import { Fold, Waiting } from "../parts/Lazy";
import { LinkButton, useLinkedState } from "../parts/panelLinks";
import { attempt } from "../state/notices";
import { Outcome } from "./Outcome";
import { logStops, Slider } from "./Slider";
import { commandOptions, readSettings, writeSettings } from "./settings";
import { change, problem, result, settings, simulate, simulation, stop } from "./sum";

const SLIDERS = {
  n: {
    label: "Functions, n",
    help: "How many functions the loss is the mean of, and so the steps in an epoch. It is even.",
    stops: logStops(2, 10_000),
  },
  condition: {
    label: "Condition number",
    help: "The steep direction's curvature, L, over the shallow direction's, which is 1.",
    stops: logStops(1, 100_000),
  },
};
const BOXES = {
  min_epochs: ["Fewest epochs", "The shortest run. If empty, a fifth of the condition number."],
  max_epochs: ["Most epochs", "The longest run. If empty, ten times the condition number."],
  points: ["Epoch counts", "At how many epoch counts to simulate."],
  repetitions: [
    "Repetitions",
    "The simulated runs behind each dot. Four times as many halve its error.",
  ],
  seed: ["Seed", "Of the simulation's random draws."],
};
const NAMES = [...Object.keys(SLIDERS), ...Object.keys(BOXES)];

function bound(name: string) {
  return {
    value: settings.value[name] ?? result.value?.settings[name] ?? Number.NaN,
    onChange: (value: number) => change({ ...settings.value, [name]: value }),
  };
}

export function FiniteSumPanel() {
  useEffect(() => change(settings.peek()), []);
  useLinkedState("finite-sum", (state) =>
    attempt("use the link's settings", () => change(readSettings(state, NAMES))),
  );
  const analysis = result.value;
  return (
    <div class="stack experiment">
      <h3>Is shuffling better than sampling with replacement?</h3>
      <p class="muted">
        SGD on the mean of n quadratics, half of which pull one way and half the other. In
        construction A all of them are steep; in B only one half is. Each epoch count is a separate
        run, with its own step ln(T)/T for its T steps.
      </p>
      <div class="sliders">
        {Object.entries(SLIDERS).map(([name, slider]) => (
          <Slider key={name} {...slider} {...bound(name)} />
        ))}
      </div>
      <Fold title="Epochs and simulation">
        <div class="boxes">
          {Object.entries(BOXES).map(([name, [label, help]]) => (
            <NumberField key={name} {...{ label, help }} {...bound(name)} min={0} />
          ))}
        </div>
      </Fold>
      <Actions />
      {problem.value ? (
        <p class="error" role="alert">
          {problem.value}
        </p>
      ) : analysis ? (
        <Outcome
          analysis={analysis}
          command={`depthlab finite-sum${commandOptions(settings.value)}`}
        />
      ) : (
        <Waiting>Starting Python</Waiting>
      )}
    </div>
  );
}

function Actions() {
  const [state, progress] = [simulation.value, result.value?.progress ?? 0];
  const running = state === "running";
  const words = {
    none: "The lines are exact. Simulate to check them.",
    running: "Simulating",
    stopped: `Stopped at ${percent(progress, 0)}. The dots so far are kept.`,
    done: "The simulation is complete.",
  };
  const ready = !problem.value && Boolean(result.value?.charts.length);
  return (
    <div class="row">
      <button
        type="button"
        class="primary"
        disabled={!running && !ready}
        onClick={running ? stop : simulate}
      >
        {running ? "Stop" : "Simulate"}
      </button>
      <button type="button" onClick={() => change({})}>
        Reset
      </button>
      <LinkButton panel="finite-sum" state={() => writeSettings(settings.value)}>
        The link opens this experiment with these settings.
      </LinkButton>
      <span class="muted" role="status">
        {ready && words[state]}
      </span>
      {running && <progress aria-label="Simulation" value={progress} />}
    </div>
  );
}
