// A run is labelled by what sets it apart from its neighbours.
import type { RunRow } from "../../storage/types";

function settingsOf({ spec, backend }: RunRow): Record<string, string> {
  const { seed, preset, hidden, ...rest } = spec;
  const fields = { hidden: preset ?? hidden, ...rest, backend };
  return Object.fromEntries(Object.entries(fields).map(([field, value]) => [field, String(value)]));
}

/** An arm's name already tells these, unless arms of one name differ in them. */
const OF_THE_ARM = ["drop", "drop_schedule", "residual", "unit_dropout"];

/** For each run, by id: its values of the settings that differ among `rows`. */
export function differences(rows: RunRow[]): Map<string, string> {
  const settings = new Map(rows.map((row) => [row, settingsOf(row)]));
  const varying = (group: RunRow[]) =>
    Object.entries(settings.get(group[0]) ?? {})
      .filter(([field, value]) => group.some((row) => settings.get(row)?.[field] !== value))
      .map(([field]) => field);
  const everywhere = varying(rows).filter((field) => !OF_THE_ARM.includes(field));
  const labels = new Map<string, string>();
  for (const [arm, group] of Map.groupBy(rows, (row) => row.arm)) {
    const fields = [...new Set([...everywhere, ...varying(group)])];
    for (const row of group) {
      const texts = fields.map((field) => `${field}=${settings.get(row)?.[field]}`);
      labels.set(row.id, texts.filter((text) => !arm.includes(text)).join(" "));
    }
  }
  return labels;
}
