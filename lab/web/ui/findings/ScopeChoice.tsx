import { plural } from "../format";
import { Select } from "../parts/controls";
import { plansNewestFirst, rows } from "../state/runs";
import { ALL_RUNS, chosenScope, scope, TICKED_RUNS, ticked } from "../state/view";

const WHEN = new Intl.DateTimeFormat("en-GB", {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
});

export function ScopeChoice() {
  if (!plansNewestFirst.value.length) return null;
  const options: Array<[string, string]> = [
    [ALL_RUNS, `All ${plural(rows.value.size, "run")}`],
    [TICKED_RUNS, `The ${plural(ticked.value.size, "ticked run")}`],
    ...plansNewestFirst.value.map(({ id, title, created }): [string, string] => [
      id,
      `${title} · ${WHEN.format(created)}`,
    ]),
  ];
  const choose = (id: string) => {
    chosenScope.value = id;
  };
  return (
    <div class="inline">
      <Select label="Showing" value={scope.value} options={options} onChange={choose} />
    </div>
  );
}
