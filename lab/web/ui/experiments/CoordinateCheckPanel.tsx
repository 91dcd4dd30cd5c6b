// The coordinate check. See docs/scaling.md.
import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { messageOf } from "../../errors";
import type { Analysis } from "../../generated/page";
import { Python } from "../../python/python";
import { NumberField } from "../parts/controls";
import { Waiting } from "../parts/Lazy";
import { LinkButton, useLinkedState } from "../parts/panelLinks";
import { attempt } from "../state/notices";
import { Outcome } from "./Outcome";
import { commandOptions, filledIn, readSettings, type Settings, writeSettings } from "./settings";

interface Checked {
  analysis: Analysis & { settings: Settings & { widths: number[] } };
  /** With `narrowest` and `widest` in place of the widths. */
  settings: Settings;
}

const BOXES = {
  narrowest: ["Narrowest", "The first width. Each next one is twice as wide."],
  widest: ["Widest", "The last width."],
  seeds: ["Seeds", "How many initialisations are averaged at each width."],
  steps: ["Steps", "Steps of plain SGD, on one fixed batch of eight random inputs."],
  lr: ["Learning rate", "The same for every width, and for both regimes."],
};

const settings = signal<Settings>({});
const checked = signal<Checked | null>(null);
const problem = signal("");
const running = signal(false);
// The check does not pause, so Stop ends the interpreter.
const interpreter = new Python();
let calls = 0;

function stop(): void {
  if (running.peek()) interpreter.terminate();
  running.value = false;
  calls++;
}

async function check(): Promise<void> {
  stop();
  const [call, args] = [calls, [filledIn(settings.value)]];
  [running.value, problem.value] = [true, ""];
  try {
    const name = "depthlab.page.experiments.check_coordinates";
    const analysis = await interpreter.call<Checked["analysis"]>(name, args, {
      packages: ["numpy"],
    });
    const { widths, ...others } = analysis.settings;
    const range = { narrowest: Math.min(...widths), widest: Math.max(...widths) };
    checked.value = { analysis, settings: { ...others, ...range } };
  } catch (error) {
    if (call === calls) problem.value = messageOf(error);
  }
  if (call === calls) running.value = false;
}

function commandOf({ analysis }: Checked): string {
  const { widths, ...others } = analysis.settings;
  const options =
    widths.map((width) => commandOptions({ width })).join("") + commandOptions(others);
  return `depthlab coordinate-check${options}`;
}

export function CoordinateCheckPanel() {
  useEffect(() => void check(), []);
  useLinkedState("coordinate-check", (state) =>
    attempt("use the link's settings", () => {
      settings.value = readSettings(state, Object.keys(BOXES));
      return check();
    }),
  );
  const submit = (event: Event) => {
    event.preventDefault();
    if (running.value) stop();
    else check();
  };
  const last = checked.value;
  return (
    <div class="stack experiment">
      <h3>Do a wide network's features still move?</h3>
      <p class="muted">
        A few steps of SGD on networks of growing width. In the lazy regime (NTP) the hidden
        activations move less and less, as 1/√width. In the rich regime (μP) they move as far at
        every width.
      </p>
      <form class="stack" noValidate onSubmit={submit}>
        <div class="boxes">
          {Object.entries(BOXES).map(([name, [label, help]]) => (
            <NumberField
              key={name}
              {...{ label, help }}
              step="any"
              value={settings.value[name] ?? last?.settings[name] ?? Number.NaN}
              onChange={(value) => {
                settings.value = { ...settings.value, [name]: value };
              }}
            />
          ))}
        </div>
        <div class="row">
          <button type="submit" class="primary">
            {running.value ? "Stop" : "Check"}
          </button>
          <LinkButton panel="coordinate-check" state={() => writeSettings(settings.value)}>
            The link opens this check with these settings.
          </LinkButton>
          {running.value && <Waiting>Measuring in Python</Waiting>}
        </div>
      </form>
      {problem.value ? (
        <p class="error" role="alert">
          {problem.value}
        </p>
      ) : (
        last && <Outcome analysis={last.analysis} command={commandOf(last)} />
      )}
    </div>
  );
}
