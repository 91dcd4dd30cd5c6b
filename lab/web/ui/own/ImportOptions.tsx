// The choices of an import. Each shows only for the kind of data that it applies to.
import { useId, useRef } from "preact/hooks";
import type { Column, Options, Report } from "../../generated/own";
import { Check, Field, Select } from "../parts/controls";
import { FileButton } from "../parts/FileButton";
import type { ImportSession } from "./session";

type Choices<K extends keyof Options> = Array<[value: Options[K], title: string]>;

const COLOURS: Choices<"colour"> = [
  [null, "As found"],
  ["grey", "Grey"],
  ["rgb", "Colour"],
];
const ORIENTATIONS: Choices<"orientation"> = [
  ["as-stored", "As stored"],
  ["transpose", "Transposed (EMNIST)"],
  ["mirror", "Mirrored"],
  ["left", "Turned left"],
  ["right", "Turned right"],
  ["upside-down", "Upside down"],
];
const HEADERS: Choices<"header"> = [
  [null, "Detect"],
  [true, "Names"],
  [false, "Data"],
];
const DECIMALS: Choices<"decimal"> = [
  [null, "Detect"],
  [".", "Point: 1,234.5"],
  [",", "Comma: 1.234,5"],
];
const ENCODINGS: Choices<"encoding"> = [
  [null, "Unicode"],
  ["cp1252", "Western European"],
  ["cp1250", "Central European"],
  ["cp1251", "Cyrillic"],
  ["cp1254", "Turkish"],
  ["mac_roman", "Mac Roman"],
  ["gb18030", "Simplified Chinese"],
  ["cp950", "Traditional Chinese"],
  ["cp932", "Japanese"],
  ["cp949", "Korean"],
];
const SHARES = [5, 10, 15, 20, 25, 30, 40].map((n): [number, string] => [n / 100, `${n}%`]);
const SHARE_HELP =
  "The share of each class that is set aside, unless your files supply this split.";
const FOLDED = ["header", "decimal", "encoding", "shape"];
const MOST_COLUMNS_LISTED = 200;

interface Props {
  session: ImportSession;
  report: Report;
}

export function ImportOptions({ session, report }: Props) {
  // While a problem hides the preview, the controls that could undo it must stay.
  const shape = useRef<number[]>([]);
  shape.current = report.preview?.shape ?? shape.current;
  const images = shape.current.length === 3;
  const [options, testFiles] = [session.options.value, session.testFiles.value];
  const table = report.columns.length > 0 || report.option === "encoding" || !!options.encoding;
  const bound = <K extends keyof Options>(option: K) => ({
    value: options[option],
    onChange: (value: Options[K]) => session.change({ [option]: value }),
  });
  const tick = (option: "skip_bad" | "skip_rare", label: string) => (
    <Check label={label} checked={options[option]} onChange={bound(option).onChange} />
  );
  return (
    <div class="own-options stack">
      {report.columns.length > 0 && <LabelColumn session={session} report={report} />}
      {!images && <FeatureColumns session={session} report={report} />}
      {images && (
        <>
          <Typed
            label="Size, height × width"
            hint={shape.current.slice(0, 2).join("×")}
            {...bound("size")}
          />
          <Select label="Colour" options={COLOURS} {...bound("colour")} />
          <Select label="Orientation" options={ORIENTATIONS} {...bound("orientation")} />
        </>
      )}
      <details>
        <summary>The split</summary>
        <div class="stack">
          <Select
            label="For validation"
            help={SHARE_HELP}
            options={SHARES}
            {...bound("validation_share")}
          />
          <Select label="For testing" help={SHARE_HELP} options={SHARES} {...bound("test_share")} />
          <Typed
            label="Seed of the split"
            hint="0"
            value={`${options.seed}`}
            onChange={(text) => session.change({ seed: Number(text) })}
          />
          {testFiles.length ? (
            <button type="button" onClick={() => session.open(session.files.value)}>
              Remove the test files
            </button>
          ) : (
            <FileButton multiple onFiles={(files) => session.open(session.files.value, files)}>
              Add test files
            </FileButton>
          )}
        </div>
      </details>
      <details {...(FOLDED.includes(report.option) && { open: true })}>
        <summary>Reading the file</summary>
        <div class="stack">
          {table && (
            <>
              <Select label="The first row holds" options={HEADERS} {...bound("header")} />
              <Select label="Decimal mark" options={DECIMALS} {...bound("decimal")} />
              <Select label="Encoding" options={ENCODINGS} {...bound("encoding")} />
            </>
          )}
          <Typed label="Shape of a row" hint="28×28, or features" {...bound("shape")} />
          {tick("skip_bad", "Leave out what cannot be read")}
          {tick("skip_rare", "Leave out classes too small to split")}
        </div>
      </details>
    </div>
  );
}

/** Names may repeat, or be numbers themselves, so a column is named by its place. */
const place = (index: number) => `#${index + 1}`;

function LabelColumn({ session, report: { columns } }: Props) {
  const found = columns.findIndex((column) => column.role === "label");
  const choices = columns.map(({ name }, index): [string, string] => [place(index), name]);
  return (
    <Select
      label="Label column"
      help="The column that names each row's class: what the network learns to predict."
      value={session.options.value.label ?? place(found)}
      options={found < 0 ? [[place(found), "Choose…"], ...choices] : choices}
      onChange={(label) => session.change({ label })}
    />
  );
}

function FeatureColumns({ session, report: { columns } }: Props) {
  if (!columns.length || columns.length > MOST_COLUMNS_LISTED) return null;
  const { keep, ignore } = session.options.value;
  const used = ({ role }: Column, name: string) =>
    keep.includes(name) || (role === "feature" && !ignore.includes(name));
  const set = (name: string, wanted: boolean) => {
    const without = (names: string[]) => names.filter((each) => each !== name);
    session.change({
      keep: wanted ? [...keep, name] : without(keep),
      ignore: wanted ? without(ignore) : [...ignore, name],
    });
  };
  return (
    <fieldset class="own-columns">
      <legend>Features</legend>
      {columns.map(
        (column, index) =>
          ["feature", "identifier", "ignored"].includes(column.role) && (
            <Check
              label={column.name}
              checked={used(column, place(index))}
              onChange={(wanted) => set(place(index), wanted)}
            />
          ),
      )}
    </fieldset>
  );
}

interface TypedProps {
  label: string;
  hint: string;
  value: string | null;
  onChange(value: string | null): void;
}

/** It reports when the visitor has finished typing, since each change reads the data again. */
function Typed({ label, hint, value, onChange }: TypedProps) {
  const id = useId();
  return (
    <Field id={id} label={label}>
      <input
        id={id}
        type="text"
        defaultValue={value ?? ""}
        placeholder={hint}
        onChange={(event) => onChange(event.currentTarget.value.trim() || null)}
      />
    </Field>
  );
}
