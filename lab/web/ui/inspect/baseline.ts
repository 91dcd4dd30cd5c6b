// The run that another is shown beside, unless the visitor chooses.
import type { Plan } from "../../generated/page";
import { withStorage } from "../../storage/client";
import type { RunRow } from "../../storage/types";

/** Runs that answered the same test examples, those of its own plan and seed first. */
export function peersOf(hash: string | undefined, rows: RunRow[], row?: RunRow): RunRow[] {
  const distance = ({ plan, spec }: RunRow) =>
    2 * Number(plan !== row?.plan) + Number(spec.seed !== row?.spec.seed);
  return rows
    .filter((each) => each.id !== row?.id && each.test && each.test.hash === hash)
    .sort((a, b) => distance(a) - distance(b));
}

export function isUnchanged({ spec }: RunRow): boolean {
  return spec.residual && !spec.unit_dropout && !spec.drop.some(Boolean);
}

/** Tells its study's control; or else a run that drops nothing and matches it in all else. */
export async function baselineTest(row: RunRow): Promise<(other: RunRow) => boolean> {
  const manifest = await withStorage((api) => api.manifest(row.plan));
  if (!manifest) {
    const settings = sharedSettings(row);
    return (other) => !isUnchanged(row) && isUnchanged(other) && sharedSettings(other) === settings;
  }
  const { runs, cohorts }: Plan = JSON.parse(await manifest.text());
  const own = runs.find((run) => run.name === row.name);
  const control = runs.find(
    ({ stage, cohort, family, spec, point }) =>
      stage === own?.stage &&
      cohort === own.cohort &&
      family === cohorts[cohort].control &&
      spec.seed === own.spec.seed &&
      Object.entries(point).every(([field, value]) => `${own.point[field]}` === `${value}`),
  );
  return (other) => other.plan === row.plan && other.name === control?.name;
}

function sharedSettings({ spec, backend, hashes }: RunRow): string {
  const { drop, drop_schedule, unit_dropout, residual, preset, ...shared } = spec;
  return JSON.stringify([Object.entries(shared).sort(), backend, hashes.data]);
}
