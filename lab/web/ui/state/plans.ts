// The plans that the set-up spells out by itself, so that training need not wait for Python.
import { computed } from "@preact/signals";
import { PRESETS, type Spec } from "../../generated/core";
import { MAX_RUNS } from "../../generated/page";
import { checkSpec } from "../../lab";
import { datasetNames } from "./datasets";
import { type Setup, setup, sharedFields, tried } from "./setup";
import { toToml } from "./toml";

export interface Job {
  name: string;
  arm: string;
  spec: Spec;
}

export interface Design {
  title: string;
  seeds: number[];
  base: Partial<Spec>;
  /** The first is the control. */
  arms: Array<{ name: string; fields: Partial<Spec>; spec: Spec }>;
}

type Arm = [name: string, fields: Partial<Spec>];
const BASELINE: Arm = ["baseline", {}];

function dropArm({ rates, drop_schedule }: Setup, droppable: boolean[]): Arm {
  if (!rates.length) throw new Error("hidden: dropping needs branches, so two widths or more");
  const drop = rates.map((rate, index) => (droppable[index] ? rate : 0));
  const branches = drop.flatMap((rate, index) => (rate === 0 ? [] : [index + 1]));
  if (!branches.length) throw new Error("drop: give at least one branch a drop rate above 0");
  return [`drop ${branches.join("+")}`, { drop, drop_schedule }];
}

function namedArm(from: Setup, kind: Setup["arm"]): Arm {
  if (kind === "drop") return dropArm(from, from.droppable);
  if (kind === "plain") return ["plain", { residual: false }];
  if (kind === "baseline") return BASELINE;
  if (from.unit_dropout === 0) throw new Error("unit_dropout: choose a rate above 0");
  return ["unit dropout", { unit_dropout: from.unit_dropout }];
}

/** Each subset of the branches, the smallest first. */
export function subsets(branches: number): boolean[][] {
  const all = Array.from({ length: 2 ** branches }, (_, bits) =>
    Array.from({ length: branches }, (_, index) => !((bits >> (branches - 1 - index)) & 1)),
  );
  const size = (mask: boolean[]) => mask.filter(Boolean).length;
  return all.sort((a, b) => size(a) - size(b));
}

function armsOf(from: Setup): [title: string, arms: Arm[]] {
  const { plan, order, rates } = from;
  if (plan === "single") {
    const arm = namedArm(from, from.arm);
    return [`One model: ${arm[0]}`, [arm]];
  }
  if (plan === "compare") {
    const arms = from.changes.map((kind) => namedArm(from, kind));
    if (!arms.length) throw new Error("choose a change to compare with the baseline");
    return [`${arms.map(([name]) => name).join(", ")} against baseline`, [BASELINE, ...arms]];
  }
  if (!rates.length) throw new Error("hidden: this plan needs branches, so two widths or more");
  if (rates.includes(0)) throw new Error("drop: this plan needs a rate above 0 for each branch");
  const masks =
    plan === "subsets"
      ? subsets(rates.length).slice(1)
      : order.map((_, step) => rates.map((_, index) => order.indexOf(index + 1) <= step));
  const title =
    plan === "subsets" ? `All ${masks.length + 1} subsets` : `Adding branches ${order.join(", ")}`;
  return [title, [BASELINE, ...masks.map((mask) => dropArm(from, mask))]];
}

/** Throws, with the name of the field at fault, if the set-up is not sound. */
export function designOf(from: Setup): Design {
  // Bad widths are named before the arms, which would only miss their branches.
  checkSpec({ hidden: from.hidden, residual: false });
  const [title, arms] = armsOf(from);
  const most = Math.floor(MAX_RUNS / arms.length);
  if (!Number.isInteger(from.seeds) || from.seeds < 1 || from.seeds > most) {
    throw new Error(`seeds: choose a whole number from 1 to ${most}`);
  }
  const { seed, ...base } = sharedFields(from);
  const checked = arms.map(([name, fields]) => {
    return { name, fields, spec: checkSpec({ ...base, ...fields, seed }) };
  });
  const seeds = Array.from({ length: from.seeds }, (_, index) => from.seed + index);
  checkSpec({ ...checked[0].spec, seed: seeds.at(-1) });
  return { title: title[0].toUpperCase() + title.slice(1), seeds, base, arms: checked };
}

/** Seed by seed, so that a plan that is cut short still holds whole pairs. */
export function jobsOf({ seeds, arms }: Design): Job[] {
  return seeds.flatMap((seed) =>
    arms.map(({ name, spec }) => ({
      name: `${name}, ${seed}`,
      arm: name,
      spec: { ...spec, seed },
    })),
  );
}

/** More runs than any device takes side by side. */
export const PLENTY = 16;

/** Enough of a plan's specs to choose its engine by. Checking thousands would stall the page. */
export function representatives(specs: Spec[]): Spec[] {
  const seen = new Set<string>();
  return specs.filter(({ seed, lr, drop, ...kind }, index) => {
    const before = seen.size;
    return seen.add(JSON.stringify(kind)).size > before || index < PLENTY;
  });
}

export function studyFileOf({ title, seeds, base, arms }: Design): string {
  const fields = Object.fromEntries(arms.map(({ name, fields }) => [name, fields]));
  return toToml({ title, seeds, control: arms[0].name, base, arms: fields });
}

export function presetOf(hidden: number[]): string | undefined {
  return Object.entries(PRESETS).find(([, widths]) => widths.join() === hidden.join())?.[0];
}

/** The set-up's design or its fault. Neither, where the set-up is a study file. */
export const design = computed(() => {
  datasetNames.value; // a dataset may arrive after the link that names it
  return tried(() => (setup.value.plan === "study" ? null : designOf(setup.value)));
});
