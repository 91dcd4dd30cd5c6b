// Links. One table drives them both ways; see "Links" in docs/lab.md.
import { validate } from "@cfworker/json-schema";
import { FIELD_SCHEMAS, LIMITS } from "../../generated/core";
import { MAX_RUNS, MAX_STUDY_BYTES, STUDY_TITLES } from "../../generated/page";
import { BACKEND_CHOICES } from "../../pool/choose";
import { CHANGES, DEFAULT_SETUP, PLANS, type Setup, withWidths } from "./setup";

const LINK_FORMAT = "1";
export const HIDEABLE = ["plan", "network", "change", "data", "training", "more", "tools"] as const;

/** What a link says besides the set-up. */
export interface Framing {
  hide: Array<(typeof HIDEABLE)[number]>;
  lesson: string;
  panel: string;
  /** For that panel to read, and then clear. */
  panel_state: string;
}

export const NO_FRAMING: Framing = { hide: [], lesson: "", panel: "", panel_state: "" };

type Linked = Setup & Framing;
const DEFAULTS: Linked = { ...DEFAULT_SETUP, ...NO_FRAMING };

const list = (items: object, more = {}) => ({ items, maxItems: LIMITS.branches, ...more });
const count = (minimum: number, maximum: number) => ({ type: "integer", minimum, maximum });

const SCHEMAS: Record<keyof Linked, object> = {
  ...FIELD_SCHEMAS,
  plan: { enum: PLANS },
  seeds: count(1, MAX_RUNS),
  backend: { enum: BACKEND_CHOICES },
  changes: list({ enum: CHANGES }, { uniqueItems: true }),
  arm: { enum: ["baseline", ...CHANGES] },
  droppable: list({ type: "boolean" }),
  rates: FIELD_SCHEMAS.drop,
  order: list(count(1, LIMITS.branches), { uniqueItems: true }),
  study: { enum: ["", ...Object.keys(STUDY_TITLES)] },
  study_file: { maxLength: MAX_STUDY_BYTES },
  study_seeds: count(0, MAX_RUNS),
  hide: list({ enum: HIDEABLE }),
  lesson: {},
  panel: {},
  panel_state: {},
};

/** Every setting is written, so that the link outlives a change of the defaults. */
export function writeLink(setup: Setup, framing: Partial<Framing> = {}): string {
  const { study, study_file, study_seeds, ...adHoc } = setup;
  const { plan, backend } = setup;
  const ofStudy = { plan, backend, study, study_seeds, ...(study ? {} : { study_file }) };
  const fields = [
    ...Object.entries({ v: LINK_FORMAT, ...(plan === "study" ? ofStudy : adHoc) }),
    ...Object.entries(framing).filter(([, value]) => value.length),
  ];
  const texts = fields.map(([name, value]) => [name, String(value)]);
  return new URLSearchParams(texts).toString().replaceAll("%2C", ",");
}

function parse(text: string, like: unknown): unknown {
  if (Array.isArray(like)) return text ? text.split(",").map((item) => parse(item, like[0])) : [];
  if (typeof like === "boolean") return text === "true" || (text === "false" ? false : text);
  if (typeof like === "number") return text.trim() && Number.isFinite(+text) ? +text : text;
  return text;
}

export function readLink(link: string): { setup: Setup; framing: Framing; problems: string[] } {
  const [parameters, problems] = [new URLSearchParams(link), [] as string[]];
  const given: Partial<Linked> = {};
  if ((parameters.get("v") ?? LINK_FORMAT) !== LINK_FORMAT) {
    return { setup: DEFAULT_SETUP, framing: NO_FRAMING, problems: ["v: it is of a later release"] };
  }
  parameters.delete("v");
  for (const [name, text] of parameters) {
    if (!Object.hasOwn(DEFAULTS, name)) {
      problems.push(`${name.slice(0, 40)}: unknown setting`);
      continue;
    }
    const value = parse(text, DEFAULTS[name as keyof Linked]);
    if (validate(value, SCHEMAS[name as keyof Linked], "2020-12").valid) {
      Object.assign(given, { [name]: value });
    } else {
      problems.push(`${name}: "${text.slice(0, 40)}" is not one of its values`);
    }
  }
  if (given.study_file) given.study ??= "";
  const { hide, lesson, panel, panel_state, ...setup } = { ...DEFAULTS, ...given };
  const fitted = withWidths(setup.hidden, given);
  for (const name of ["droppable", "rates", "order"] as const) {
    if (given[name] && given[name].join() !== fitted[name].join()) {
      problems.push(`${name}: it needs one entry for each of the ${fitted.rates.length} branches`);
    }
  }
  return {
    setup: { ...setup, ...fitted },
    framing: { hide, lesson, panel, panel_state },
    problems,
  };
}
