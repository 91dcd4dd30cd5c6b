import { whole } from "../format";
import { Select } from "../parts/controls";
import { plansNewestFirst, rows } from "../state/runs";
import { ALL_RUNS, chosenScope, scope, TICKED_RUNS, ticked } from "../state/view";

/** The table of runs reaches the older ones. */
const MOST_PLANS = 30;
const WHEN = new Intl.DateTimeFormat("en-GB", {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
});

export function ScopeChoice() {
  if (!plansNewestFirst.value.length) return null;
  const offersTicked = ticked.value.size > 0 || scope.value === TICKED_RUNS;
  const listed = plansNewestFirst.value.filter(
    ({ id }, at) => at < MOST_PLANS || id === scope.value,
  );
  const options: Array<[string, string]> = [
    [ALL_RUNS, `All runs (${whole(rows.value.size)})`],
    ...(offersTicked
      ? [[TICKED_RUNS, `Ticked runs (${whole(ticked.value.size)})`] as [string, string]]
      : []),
    ...listed.map(({ id, title, created }): [string, string] => [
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
