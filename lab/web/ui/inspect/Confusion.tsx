// The confusion matrix. Each cell filters the gallery.
import { useMemo, useState } from "preact/hooks";
import { plural, whole } from "../format";
import { Help } from "../parts/Help";
import { rightPerClass, type Sheet } from "./answers";
import type { FilterProps } from "./PerClass";

/** The alphabet fits whole. Of more classes, a few are enough to show the mistakes. */
const [MOST_CLASSES, FEW_CLASSES] = [26, 16];
const HELP =
  "A row is the true class and a column the predicted one. Press a cell to see its examples " +
  "above; the arrow keys move between cells.";
const MOVES: Record<string, [down: number, right: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  Home: [0, -MOST_CLASSES],
  End: [0, MOST_CLASSES],
};

/** Of all classes; or, of too many, of those in the most frequent mistakes. */
function matrixOf(sheet: Sheet) {
  const { classes, labels, answers } = sheet;
  const pairs = new Map<number, number>();
  labels.forEach((label, index) => {
    const pair = label * classes.length + answers.predictions[index];
    pairs.set(pair, (pairs.get(pair) ?? 0) + 1);
  });
  const chosen = new Set<number>();
  for (const [pair] of [...pairs].sort((a, b) => b[1] - a[1])) {
    const [label, predicted] = [Math.floor(pair / classes.length), pair % classes.length];
    if (label !== predicted) chosen.add(label).add(predicted);
  }
  const listed = [...new Set([...chosen, ...classes.keys()])]
    .slice(0, classes.length > MOST_CLASSES ? FEW_CLASSES : undefined)
    .sort((a, b) => a - b);
  const counts = listed.map((row) => listed.map((at) => pairs.get(row * classes.length + at) ?? 0));
  const worst = Math.max(1, ...counts.flatMap((row, index) => row.toSpliced(index, 1)));
  return { listed, counts, worst, totals: rightPerClass(sheet, labels) };
}

export function Confusion({ sheet, filter, onFilter }: FilterProps) {
  const { listed, counts, worst, totals } = useMemo(() => matrixOf(sheet), [sheet]);
  const [stop, setStop] = useState([0, 0]);
  const names = listed.map((each) => sheet.classes[each]);
  const move = (event: KeyboardEvent & { currentTarget: HTMLElement }) => {
    const by = MOVES[event.key];
    if (!by) return;
    event.preventDefault();
    const [row, column] = by.map((n, i) => Math.max(0, Math.min(listed.length - 1, stop[i] + n)));
    event.currentTarget.querySelectorAll("button")[row * listed.length + column].focus();
  };
  const cell = (count: number, row: number, column: number) => {
    const [label, predicted, right] = [listed[row], listed[column], row === column];
    const pressed = filter.label === label && filter.predicted === predicted;
    const what = right ? "right" : `taken for ${names[column]}`;
    const text = `${names[row]} ${what}: ${plural(count, "example")}`;
    // Mistakes have their own scale, or beside the diagonal they could not be seen.
    const shade = count && (right ? count / totals[label] : 0.1 + (0.9 * count) / worst);
    return (
      <td>
        <button
          type="button"
          class={right ? "right" : count ? "wrong" : "none"}
          style={{ "--shade": shade }}
          title={text}
          aria-label={text}
          aria-pressed={pressed}
          tabIndex={stop[0] === row && stop[1] === column ? 0 : -1}
          onFocus={() => setStop([row, column])}
          onClick={() => onFilter(pressed ? {} : { label, predicted })}
        >
          {whole(count)}
        </button>
      </td>
    );
  };
  return (
    <section class="stack" aria-label="Confusion matrix">
      <div class="row inspect-heading">
        <h3>
          Confusion matrix <Help about="the confusion matrix" text={HELP} />
        </h3>
        <span class="muted small">true by row, predicted by column</span>
      </div>
      <div class="scroll">
        <table
          class="inspect-matrix"
          aria-label="Confusion matrix"
          data-turned={names.length > 4 && names.some((name) => name.length > 2)}
          style={{ "--classes": listed.length }}
          onKeyDown={move}
        >
          <thead>
            <tr>
              <td />
              {names.map((name) => (
                <th scope="col" title={name}>
                  <span>{name}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {counts.map((cells, row) => (
              <tr>
                <th scope="row" title={names[row]}>
                  <span>{names[row]}</span>
                </th>
                {cells.map((count, column) => cell(count, row, column))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {listed.length < sheet.classes.length && (
        <p class="muted small">
          The {listed.length} most confused of {whole(sheet.classes.length)} classes. The gallery's
          filters reach every pair, and the JSON export holds the whole matrix.
        </p>
      )}
    </section>
  );
}
