// The test examples, filtered, and the chosen one in detail.
import { useId, useMemo, useState } from "preact/hooks";
import { outputsName } from "../../storage/outputs";
import { short, whole } from "../format";
import { Segments, Select } from "../parts/controls";
import { DataTable } from "../parts/DataTable";
import { Help } from "../parts/Help";
import { useWidth } from "../parts/hooks";
import { Fold } from "../parts/Lazy";
import { usePages } from "../parts/Pager";
import { Thumb } from "../parts/Thumb";
import type { Task } from "../state/task";
import {
  type Filter,
  NO_FILTER,
  nounOf,
  type Outcome,
  outputsAt,
  type Sheet,
  sortOut,
} from "./answers";
import { Bars, Probabilities } from "./Bars";
import type { TestExamples } from "./subject";

const [TILE_PIXELS, NAMED_TILE_PIXELS, ROWS] = [62, 84, 4];
const HELP =
  "Under each example: the probability given to its true class, then that class and, if it " +
  "differs, the prediction. Newly wrong examples are those that only the run beside it gets " +
  "right; repaired ones, the reverse.";
const OUTCOMES: Array<[Outcome, string]> = [
  ["all", "All"],
  ["wrong", "Wrong"],
  ["newly-wrong", "Newly wrong"],
  ["repaired", "Repaired"],
];

interface Props {
  sheet: Sheet;
  examples: Task<TestExamples>;
  filter: Filter;
  onFilter(filter: Filter): void;
}

export function Gallery({ sheet, examples, filter, onFilter }: Props) {
  const { classes, beside } = sheet;
  const [[frame, width], group] = [useWidth<HTMLDivElement>(), useId()];
  const [picked, pick] = useState(-1);
  const found = useMemo(() => sortOut(sheet, filter), [sheet, filter]);
  const outcomes = beside ? OUTCOMES : OUTCOMES.slice(0, 2);
  const outcome = outcomes.some(([each]) => each === filter.outcome) ? filter.outcome : "all";
  const named = classes.some((name) => name.length > 2);
  const columns = Math.max(4, Math.floor(width / (named ? NAMED_TILE_PIXELS : TILE_PIXELS)));
  const key = JSON.stringify(filter);
  const [shown, pager] = usePages(found[outcome], columns * ROWS, "examples", key);
  const chosen = shown.includes(picked) ? picked : shown[0];
  const choices = useMemo(
    () => [[-1, "Any"] as const, ...classes.map((name, index) => [index, name] as const)],
    [classes],
  );
  const classChoice = (label: string, field: "label" | "predicted") => (
    <Select
      label={label}
      options={choices}
      value={filter[field]}
      onChange={(value) => onFilter({ ...filter, [field]: value })}
    />
  );
  return (
    <section class="inspect-gallery stack" aria-label="Test examples">
      <h3>
        Test examples <Help about="the gallery" text={HELP} />
      </h3>
      <div class="row inline">
        <Segments
          label="Examples to show"
          value={outcome}
          options={outcomes.map(([each, text]) => [each, `${text} ${whole(found[each].length)}`])}
          onChange={(each) => onFilter({ ...filter, outcome: each })}
        />
        {classChoice(`True ${nounOf(classes)}`, "label")}
        {classChoice("Predicted", "predicted")}
        {key !== JSON.stringify(NO_FILTER) && (
          <button type="button" class="link" onClick={() => onFilter(NO_FILTER)}>
            Clear filters
          </button>
        )}
      </div>
      {examples.error && <p class="notice">The test examples are not drawn. {examples.error}</p>}
      {examples.value?.manifest.standardization && (
        <p class="muted small">
          A square for each feature: orange above its training mean, blue below.
        </p>
      )}
      <div class="inspect-split">
        <div class="stack" ref={frame}>
          {chosen === undefined ? (
            <p class="empty" role="status">
              No test example passes these filters.
            </p>
          ) : (
            <div
              class="inspect-tiles"
              role="radiogroup"
              aria-label="Example to show in detail"
              data-named={named}
              style={{ "--columns": columns }}
            >
              {shown.map((index) => (
                <label key={index}>
                  <input
                    type="radio"
                    name={group}
                    value={index}
                    aria-label={`Example ${index + 1}: ${verdictOn(sheet, index)}`}
                    checked={index === chosen}
                    onChange={() => pick(index)}
                  />
                  <Tile {...{ sheet, index }} examples={examples.value} />
                </label>
              ))}
            </div>
          )}
          {pager}
        </div>
        {chosen !== undefined && <Detail sheet={sheet} index={chosen} examples={examples.value} />}
      </div>
    </section>
  );
}

function verdictOn({ classes, labels, answers }: Sheet, index: number): string {
  const [label, predicted] = [labels[index], answers.predictions[index]];
  return `${classes[label]}, ${label === predicted ? "right" : `taken for ${classes[predicted]}`}`;
}

interface ExampleProps {
  sheet: Sheet;
  index: number;
  examples?: TestExamples;
}

function Picture({ examples, index }: Omit<ExampleProps, "sheet">) {
  if (!examples) return <span class="thumb undrawn">#{index + 1}</span>;
  return <Thumb features={examples.features} shape={examples.manifest.shape} index={index} />;
}

function Tile({ sheet, index, examples }: ExampleProps) {
  const { classes, labels, answers, beside } = sheet;
  const [label, predicted] = [labels[index], answers.predictions[index]];
  const value = outputsAt(answers, index)?.[label];
  return (
    <span class="inspect-tile" aria-hidden="true" title={verdictOn(sheet, index)}>
      <Picture {...{ examples, index }} />
      {value !== undefined && (
        <Bars value={value} beside={beside && outputsAt(beside.answers, index)?.[label]} />
      )}
      <span class="names">
        <span>{classes[label]}</span>
        {predicted !== label && <b>→ {classes[predicted]}</b>}
      </span>
    </span>
  );
}

function Detail({ sheet, index, examples }: ExampleProps) {
  const { classes, labels, answers, beside } = sheet;
  const [label, predicted] = [labels[index], answers.predictions[index]];
  const outputs = outputsAt(answers, index);
  return (
    <div class="inspect-detail stack">
      <div class="inspect-example">
        <Picture {...{ examples, index }} />
        <div>
          <p class="muted small">Example {whole(index + 1)}</p>
          <p>
            <b class={label === predicted ? "" : "error"}>{verdictOn(sheet, index)}</b>
          </p>
          {beside && (
            <p class="muted">
              {beside.name} says {classes[beside.answers.predictions[index]]}
            </p>
          )}
        </div>
      </div>
      {outputs ? (
        <Probabilities
          {...{ sheet, outputs, predicted, label }}
          beside={beside && outputsAt(beside.answers, index)}
        />
      ) : (
        <p class="muted">
          A record holds predictions but no {outputsName(sheet.loss)}. For those, drop the run's
          .safetensors file on the page.
        </p>
      )}
      {examples && <Features {...{ examples, index }} />}
    </div>
  );
}

/** A table's row, back in its own units. */
function Features({ examples, index }: { examples: TestExamples; index: number }) {
  const scaling = examples.manifest.standardization;
  if (!scaling) return null;
  const { columns, mean, scale } = scaling;
  const rows = columns.map((name, column) => {
    const stored = examples.features[index * columns.length + column];
    // Below the rounding of the stored float32, digits are noise: a 0 would come back as 1e-8.
    const noise = 10 ** Math.ceil(Math.log10(1e-6 * scale[column] * (1 + Math.abs(stored))));
    const value = Math.round((stored * scale[column] + mean[column]) / noise) * noise;
    return [name, short(value, 12), short(stored, 2)];
  });
  const table = { id: "features", title: "Features", columns: ["Feature", "Value", "SDs"], rows };
  return (
    <Fold title="Features">
      <DataTable table={table} untitled />
    </Fold>
  );
}
