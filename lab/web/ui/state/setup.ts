// The set-up: all that the visitor chooses before Run.
import { computed, signal } from "@preact/signals";
import { messageOf } from "../../errors";
import {
  BUILTIN_DATASETS,
  DEFAULT_PRESET,
  DEFAULT_SPEC,
  type Manifest,
  PRESETS,
  type Spec,
} from "../../generated/core";
import { DEFAULT_SEED_COUNT } from "../../generated/page";
import { checkSpec, manifestOf } from "../../lab";
import type { BackendChoice } from "../../pool/choose";
import { datasetNames } from "./datasets";

export const PLANS = ["compare", "single", "ladder", "subsets", "study"] as const;
export const CHANGES = ["drop", "unit_dropout", "plain"] as const;
export type PlanKind = (typeof PLANS)[number];
export type Change = (typeof CHANGES)[number];

const { architecture, preset, residual, drop, ...SHARED_DEFAULTS } = DEFAULT_SPEC;
export type SharedFields = typeof SHARED_DEFAULTS;

export interface Setup extends SharedFields {
  plan: PlanKind;
  /** How many, counting up from `seed`. */
  seeds: number;
  backend: BackendChoice;
  /** The arms beside the baseline in a comparison. */
  changes: Change[];
  /** The arm of a plan for one model. */
  arm: Change | "baseline";
  /** These three have one entry for each branch. `order` counts from 1. */
  droppable: boolean[];
  rates: number[];
  order: number[];
  /** A built-in study's name; or empty, for the text in `study_file`. */
  study: string;
  study_file: string;
  /** 0 leaves the study's own seeds. */
  study_seeds: number;
}

const DEFAULT_RATE = 0.5;

/** Widths, with the per-branch settings of `from` cut or extended to fit them. */
export function withWidths(hidden: number[], from: Partial<Setup> = {}) {
  const { droppable = [], rates = [], order = [] } = from;
  const branches = hidden.slice(1).map((_, index) => index + 1);
  return {
    hidden,
    droppable: branches.map((_, index) => droppable[index] ?? true),
    rates: branches.map((_, index) => rates[index] ?? rates.at(-1) ?? DEFAULT_RATE),
    order: [...new Set([...order, ...branches])].filter((branch) => branches.includes(branch)),
  };
}

export const DEFAULT_SETUP: Setup = {
  plan: "compare",
  seeds: DEFAULT_SEED_COUNT,
  backend: "auto",
  changes: ["drop"],
  arm: "drop",
  ...SHARED_DEFAULTS,
  ...withWidths(PRESETS[DEFAULT_PRESET]),
  unit_dropout: 0.2, // of the arm that has any
  study: "stochastic-depth-quick",
  study_file: "",
  study_seeds: 0,
};

export const setup = signal(DEFAULT_SETUP);

export function update(changes: Partial<Setup>): void {
  setup.value = { ...setup.value, ...changes };
}

/** The spec fields that all arms share. */
export function sharedFields(from: Setup): Partial<Spec> {
  const shared = Object.entries(from).filter(([field]) => field in SHARED_DEFAULTS);
  const { unit_dropout, drop_schedule, ...fields } = Object.fromEntries(shared);
  return fields;
}

/** A result, or the message of the error that came in its place. */
export function tried<T>(make: () => T): { value: T; error: "" } | { value: null; error: string } {
  try {
    return { value: make(), error: "" };
  } catch (error) {
    return { value: null, error: messageOf(error) };
  }
}

/** The dataset with this name, if the page has it. Follows datasets as they come and go. */
export function knownManifest(name: string): Manifest | null {
  return datasetNames.value.includes(name) ? tried(() => manifestOf(name)).value : null;
}

export const manifest = computed(() => knownManifest(setup.value.dataset));

/** The set-up's network without dropping, if it is sound. */
export const baseSpec = computed(() => {
  const fields = sharedFields(setup.value);
  const check = (residual: boolean) => tried(() => checkSpec({ ...fields, residual })).value;
  return manifest.value && (check(true) ?? check(false));
});

export function wholePools({ pools }: Manifest) {
  return {
    train_size: pools.train.size,
    validation_size: pools.validation.size,
    test_size: pools.test.size,
  };
}

/** A built-in dataset starts at the default sizes; the visitor's own is used whole. */
export function chooseDataset(dataset: string, given?: ReturnType<typeof wholePools>): void {
  const chosen = manifestOf(dataset);
  const sizes = Object.hasOwn(BUILTIN_DATASETS, dataset)
    ? checkSpec({ dataset })
    : wholePools(chosen);
  const { train_size, validation_size, test_size } = given ?? sizes;
  const { plan, raw_pixels } = setup.value;
  update({
    ...{ dataset, train_size, validation_size, test_size },
    raw_pixels: raw_pixels && chosen.dtype === "uint8",
    plan: plan === "study" ? DEFAULT_SETUP.plan : plan,
  });
}
