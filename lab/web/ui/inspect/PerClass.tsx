// Accuracy class by class.
import { useMemo, useState } from "preact/hooks";
import { percent, whole } from "../format";
import { Check } from "../parts/controls";
import { usePages } from "../parts/Pager";
import { type Filter, nounOf, rightPerClass, type Sheet } from "./answers";
import { BarHeadings, Bars } from "./Bars";

const PAGE_CLASSES = 12;

export interface FilterProps {
  sheet: Sheet;
  filter: Filter;
  onFilter(filter: Partial<Filter>): void;
}

export function PerClass({ sheet, filter, onFilter }: FilterProps) {
  const [worstFirst, setWorstFirst] = useState(false);
  const all = useMemo(() => {
    const counts = rightPerClass(sheet, sheet.labels);
    const own = rightPerClass(sheet, sheet.answers.predictions);
    const other = sheet.beside && rightPerClass(sheet, sheet.beside.answers.predictions);
    const rows = counts.map((count, label) => {
      return { label, count, own: own[label] / count, beside: other && other[label] / count };
    });
    const order = ({ count, own }: (typeof rows)[number]) => (count ? own : 2);
    return worstFirst ? rows.sort((a, b) => order(a) - order(b)) : rows;
  }, [sheet, worstFirst]);
  const [shown, pager] = usePages(all, PAGE_CLASSES, "classes", `${worstFirst}`);
  const title = `Accuracy by ${nounOf(sheet.classes)}`;
  const text = (share = 0) => (Number.isNaN(share) ? "none" : percent(share, 1));
  return (
    <section class="stack" aria-label={title}>
      <div class="row inspect-heading">
        <h3>{title}</h3>
        <Check label="Worst first" checked={worstFirst} onChange={setWorstFirst} />
      </div>
      <table class="inspect-table inspect-per-class" aria-label={title}>
        <thead>
          <tr>
            <th scope="col">Class</th>
            <th scope="col">Count</th>
            <BarHeadings title="Right" sheet={sheet} />
          </tr>
        </thead>
        <tbody>
          {shown.map(({ label, count, own, beside }) => {
            const pressed = filter.label === label && filter.predicted < 0;
            return (
              <tr key={label}>
                <th scope="row">
                  <button
                    type="button"
                    class="link"
                    title={sheet.classes[label]}
                    aria-pressed={pressed}
                    onClick={() => onFilter(pressed ? {} : { label })}
                  >
                    {sheet.classes[label]}
                  </button>
                </th>
                <td class="muted">{whole(count)}</td>
                <td class="bar">
                  <Bars value={own} beside={beside} />
                </td>
                <td>{text(own)}</td>
                {sheet.beside && <td class="muted">{text(beside)}</td>}
              </tr>
            );
          })}
        </tbody>
      </table>
      {pager}
    </section>
  );
}
