// Checking a spec before Python has loaded. The fields' rules come from depthlab/spec.py; the
// rules between fields are its twins, and a test holds the two together.
import { validate } from "@cfworker/json-schema";
import {
  DEFAULT_PRESET,
  DEFAULT_SPEC,
  FIELD_SCHEMAS,
  type Manifest,
  PRESETS,
  type Spec,
} from "../generated/core";

export type PoolName = keyof Manifest["pools"];

/** Check spec fields and fill in the rest. The error's message starts with the field's name. */
export function parseSpec(fields: unknown): Spec {
  if (typeof fields !== "object" || fields === null || Array.isArray(fields)) {
    throw new Error("a spec is an object of fields");
  }
  // As JSON, a NaN is null and so fails its type, and an undefined field is left out.
  const given: Partial<Spec> = JSON.parse(JSON.stringify(fields));
  for (const [field, value] of Object.entries(given)) {
    if (!Object.hasOwn(FIELD_SCHEMAS, field)) throw new Error(`${field}: unknown field`);
    const { errors } = validate(value, FIELD_SCHEMAS[field as keyof Spec], "2020-12");
    const problem = errors.find((error) => error.keyword === "enum") ?? errors.at(-1);
    if (problem) throw new Error(`${field}: ${problem.error.replace("Instance", "The value")}`);
  }
  const spec = { ...DEFAULT_SPEC, ...given };
  const hidden = given.hidden ?? [...PRESETS[spec.preset ?? DEFAULT_PRESET]];
  const names = Object.keys(PRESETS) as Array<keyof typeof PRESETS>;
  const preset = names.find((name) => PRESETS[name].join() === hidden.join()) ?? null;
  if (spec.preset && spec.preset !== preset) {
    throw new Error(`hidden: these are not the widths of preset ${spec.preset}; give only one`);
  }
  const drop = spec.drop.length ? spec.drop : hidden.slice(1).map(() => 0);
  return checkCombination({ ...spec, hidden, preset, drop });
}

function checkCombination(spec: Spec): Spec {
  const { hidden, drop } = spec;
  if (spec.architecture === "cnn") {
    throw new Error("architecture: the page trains MLPs; run a CNN with depthlab-train");
  }
  if (drop.length !== hidden.length - 1) {
    throw new Error(`drop: needs one rate for each of the ${hidden.length - 1} branches`);
  }
  if (!spec.residual && drop.some((p) => p > 0)) {
    throw new Error("drop: a plain network has no bypass, so it cannot drop branches");
  }
  const widening = hidden.findIndex((width, index) => width < hidden[index + 1]);
  if (spec.residual && widening >= 0) {
    const widths = `${hidden[widening]} to ${hidden[widening + 1]}`;
    throw new Error(`hidden: a residual branch cannot widen (${widths})`);
  }
  if (!examplesPerEpoch(spec)) {
    throw new Error("drop_last: train_size is less than one batch, so no step would be left");
  }
  return spec;
}

/** Check a spec against its dataset. A default size shrinks to a pool that is smaller. */
export function fitSpec(spec: Spec, manifest: Manifest): Spec {
  const fitted = { ...spec };
  for (const name of ["train", "validation", "test"] as const) {
    const field = `${name}_size` as const;
    const pool = manifest.pools[name];
    const size =
      spec[field] === DEFAULT_SPEC[field] ? Math.min(spec[field], pool.size) : spec[field];
    if (size !== pool.size && (size % pool.step || size > pool.largest_subset)) {
      const choices = pool.step > 1 ? `a multiple of ${pool.step}` : "a size";
      throw new Error(
        `${field}: choose ${choices} up to ${pool.largest_subset}, or the whole pool of ${pool.size}`,
      );
    }
    fitted[field] = size;
  }
  if (spec.raw_pixels && manifest.dtype !== "uint8") {
    throw new Error("raw_pixels: this dataset holds numeric features, not pixels");
  }
  return checkCombination(fitted);
}

export function examplesPerEpoch(spec: Spec): number {
  return spec.train_size - (spec.drop_last ? spec.train_size % spec.batch_size : 0);
}

export function stepsPerEpoch(spec: Spec): number {
  return Math.ceil(examplesPerEpoch(spec) / spec.batch_size);
}

/** Each branch's drop rate in a zero-based epoch. */
export function dropRates(spec: Spec, epoch: number): number[] {
  if (spec.drop_schedule === "constant") return spec.drop;
  return spec.drop.map((p) => p * (1 - epoch / Math.max(1, spec.epochs - 1)));
}

/** Whether validation follows a one-based epoch. */
export function isCheckpoint(spec: Spec, epoch: number): boolean {
  return epoch === 1 || epoch === spec.epochs || epoch % spec.evaluate_every === 0;
}
