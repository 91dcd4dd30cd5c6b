import { outputsName } from "../../storage/outputs";
import { percent, short } from "../format";
import type { Sheet } from "./answers";

const MOST_CLASSES = 10;

/** A fraction as a bar, over the grey one of the run beside it. The numbers stand next to it. */
export function Bars({ value, beside }: { value: number; beside?: number }) {
  const width = (share: number) => ({ width: percent(Math.max(0, Math.min(1, share || 0))) });
  return (
    <span class="inspect-bars" aria-hidden="true">
      <i style={width(value)} />
      {beside !== undefined && <i class="beside" style={width(beside)} />}
    </span>
  );
}

/** The headings over a bar and its numbers, which the legend above the views tells apart. */
export function BarHeadings({ title, sheet }: { title: string; sheet: Sheet }) {
  return (
    <>
      <td class="bar" />
      <th scope="col">
        {title} <span class="unseen">of {sheet.name}</span>
      </th>
      {sheet.beside && (
        <th scope="col">
          Beside <span class="unseen">it, {sheet.beside.name}</span>
        </th>
      )}
    </>
  );
}

interface Props {
  sheet: Sheet;
  /** One example's, for each class. */
  outputs: Float32Array;
  beside?: Float32Array;
  predicted: number;
  label?: number;
}

/** Of many classes, the true one and the likeliest. */
export function Probabilities({ sheet, outputs, beside, predicted, label }: Props) {
  const probabilities = outputsName(sheet.loss) === "probabilities";
  const text = (value: number) => (probabilities ? percent(value, 1) : short(value, 3));
  const rank = (each: number) =>
    each === label ? Number.MAX_VALUE : Math.max(outputs[each], beside?.[each] ?? -1);
  const all = [...sheet.classes.keys()];
  const listed = all.toSorted((a, b) => rank(b) - rank(a)).slice(0, MOST_CLASSES);
  const title = probabilities ? "Probability" : "Output";
  return (
    <table class="inspect-table inspect-outputs" aria-label={`${title} of each class`}>
      <thead>
        <tr>
          <th scope="col">{all.length > MOST_CLASSES ? "Likeliest" : "Class"}</th>
          <BarHeadings title={title} sheet={beside ? sheet : { ...sheet, beside: undefined }} />
        </tr>
      </thead>
      <tbody>
        {listed
          .sort((a, b) => a - b)
          .map((each) => (
            <tr key={each} class={each === predicted ? "predicted" : ""}>
              <th scope="row" title={sheet.classes[each]}>
                {sheet.classes[each]}
                {each === label && <span class="truth"> true</span>}
              </th>
              <td class="bar">
                <Bars value={outputs[each]} beside={beside?.[each]} />
              </td>
              <td>{text(outputs[each])}</td>
              {beside && <td class="muted">{text(beside[each])}</td>}
            </tr>
          ))}
      </tbody>
    </table>
  );
}
