// Removing branches at inference: one mask, or all of them.
import { percent } from "../format";
import { Help } from "../parts/Help";
import { usePages } from "../parts/Pager";
import { accuracyOf, type Model } from "./answers";
import { Bars } from "./Bars";
import { type MaskScore, maskName, type Removal } from "./removal";
import { NO_WEIGHTS, type Subject } from "./subject";

const PAGE_MASKS = 16;
const HELP =
  "A removed branch leaves only its bypass, and nothing is trained again. This is a preview: it " +
  "changes the views below, never the table of runs, the findings or the charts.";

interface Props {
  subject: Subject;
  beside?: Subject;
  removal: Removal;
  examplesProblem?: string;
}

function whyNot({ subject: { spec, model }, examplesProblem }: Props): string | undefined {
  if (spec.architecture === "cnn") return "The page cannot run a CNN.";
  if (spec.hidden.length < 2) return "This network has no branches.";
  if (!spec.residual) return "A plain network has no bypasses, so no branch can be removed.";
  if (!model) return NO_WEIGHTS;
  return examplesProblem && "This needs the test examples.";
}

export function Branches(props: Props) {
  const problem = whyNot(props);
  return (
    <section class="inspect-branches stack" aria-label="Remove branches">
      <h3>
        Remove branches at inference <Help about="removing branches" text={HELP} />
      </h3>
      {problem ? <p class="muted">{problem}</p> : <Controls {...props} />}
    </section>
  );
}

function Controls({ subject, beside, removal }: Props) {
  const { kept, sweep, sweeping, ready, busy, error } = removal;
  const masks = 2 ** kept.length;
  const done = sweep.length === masks;
  return (
    <>
      <div class="row">
        <fieldset class="inspect-chain" aria-label="Branches that run" disabled={!ready}>
          <span class="end">stem</span>
          {kept.map((on, branch) => (
            <label>
              <input
                type="checkbox"
                aria-label={`Branch ${branch + 1}`}
                checked={on}
                onChange={() => removal.keep(kept.with(branch, !on))}
              />
              <span>{branch + 1}</span>
            </label>
          ))}
          <span class="end">head</span>
        </fieldset>
        <button
          type="button"
          disabled={!ready}
          aria-disabled={done}
          onClick={() => done || removal.sweepAll(!sweeping)}
        >
          {sweeping ? "Stop" : `Try all ${masks} masks`}
        </button>
        <button
          type="button"
          aria-disabled={kept.every(Boolean) && !sweep.length}
          onClick={removal.clear}
        >
          Restore all
        </button>
        <span class={busy || sweeping ? "waiting" : "muted"}>
          {sweeping
            ? `Mask ${Math.min(masks, sweep.length + 1)} of ${masks}`
            : busy
              ? "Answering again"
              : kept.every(Boolean)
                ? "Press a branch to take it out."
                : "A preview: the runs and findings are unchanged."}
        </span>
      </div>
      {error && (
        <p class="error" role="alert">
          Inference failed: {error}
        </p>
      )}
      {sweep.length > 0 && <Masks {...{ subject, beside, removal }} />}
    </>
  );
}

/** The share of the multiply-adds that is left. */
function workOf({ spec, inputs, classes }: Model, kept: boolean[]): number {
  const widths = [inputs, ...spec.hidden, classes];
  const sum = (runs: (index: number) => boolean) =>
    widths.slice(1).reduce((total, outputs, i) => total + (runs(i) ? widths[i] * outputs : 0), 0);
  return sum((index) => kept[index - 1] ?? true) / sum(() => true);
}

function Masks({ subject: { name, model, test }, beside, removal }: Props) {
  const [shown, pager] = usePages(removal.sweep, PAGE_MASKS, "masks");
  if (!model || !test) return null;
  const accuracy = (scores: Pick<MaskScore, "errors">) => accuracyOf(scores, test.labels.length);
  const paired = Boolean(shown[0].beside);
  const half = (masks: MaskScore[], title: string) => (
    <table class="inspect-table" aria-label={title}>
      <thead>
        <tr>
          <th scope="col">Branches kept</th>
          <th scope="col">Work</th>
          <td class="bar" />
          <th scope="col">Accuracy</th>
          {paired && <th scope="col">Beside</th>}
        </tr>
      </thead>
      <tbody>
        {masks.map((mask) => (
          <tr key={mask.kept.join()}>
            <th scope="row">
              <button
                type="button"
                class="inspect-mask"
                aria-label={`Show it ${maskName(mask.kept)}`}
                aria-pressed={mask.kept.join() === removal.kept.join()}
                onClick={() => removal.keep(mask.kept)}
              >
                {mask.kept.map((on) => (
                  <i class={on ? "on" : ""} />
                ))}
              </button>
            </th>
            <td class="muted">{percent(workOf(model, mask.kept), 0)}</td>
            <td class="bar">
              <Bars value={accuracy(mask)} beside={mask.beside && accuracy(mask.beside)} />
            </td>
            <td>{percent(accuracy(mask))}</td>
            {mask.beside && <td class="muted">{percent(accuracy(mask.beside))}</td>}
          </tr>
        ))}
      </tbody>
    </table>
  );
  const [first, rest] = [shown.slice(0, PAGE_MASKS / 2), shown.slice(PAGE_MASKS / 2)];
  return (
    <>
      <div class="inspect-masks">
        {half(first, "Test accuracy by mask")}
        {rest.length > 0 && half(rest, "Test accuracy by mask, continued")}
      </div>
      <p class="muted small">
        Test accuracy of {name}
        {paired && `, and in grey of ${beside?.name} with the same branches removed`}. Work is the
        share of the multiply-adds that is left. Choosing a mask by these scores overfits them.
      </p>
      {pager}
    </>
  );
}
