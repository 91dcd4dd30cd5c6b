// How long the set-up would take, from a brief timing of its largest network.
import { computed } from "@preact/signals";
import type { Work } from "../../generated/page";
import { openPlan, specNetwork } from "../../lab";
import { design, PLENTY, representatives } from "./plans";
import { activeSession } from "./session";
import { setup } from "./setup";
import { study, trainerOnly } from "./study";
import { asyncComputed } from "./task";

const TYPING_MS = 300;
/** A rough allowance for what the timing leaves out: drawing, hashing and storing a model. */
const SECONDS_PER = { run: 0.02, parameter: 5e-8 };

/** The set-up's runs, once it is known to be sound. */
export const work = computed<Work[] | undefined>(() => {
  const adHoc = design.value.value;
  return (
    adHoc?.arms.map(({ spec }) => ({ spec, runs: adHoc.seeds.length })) ?? study.value.value?.work
  );
});

export const estimate = asyncComputed(
  () => {
    const specs = work.value?.map((each) => each.spec);
    if (!specs || activeSession.value || trainerOnly(specs)) return false;
    return JSON.stringify([work.value, setup.value.backend]);
  },
  async () => {
    const [all, { backend }] = [work.value ?? [], setup.value];
    const specs = all.flatMap(({ spec, runs }) => new Array(Math.min(runs, PLENTY)).fill(spec));
    // Trying the GPU engines means fetching them, which `auto` leaves until Run.
    const plan = await openPlan(representatives(specs), backend === "auto" ? "cpu" : backend);
    const seconds = all.map(
      ({ spec }) =>
        plan.estimateSeconds(spec) +
        SECONDS_PER.run +
        SECONDS_PER.parameter * specNetwork(spec).parameters,
    );
    const total = all.reduce((sum, { runs }, index) => sum + runs * seconds[index], 0);
    return Math.max(total / plan.slots, ...seconds);
  },
  TYPING_MS,
);
