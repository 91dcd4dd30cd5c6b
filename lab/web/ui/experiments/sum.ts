// The state of the finite-sum experiment. All its numbers come from Python.
import { signal } from "@preact/signals";
import { messageOf } from "../../errors";
import type { Analysis } from "../../generated/page";
import { Python } from "../../python/python";
import { filledIn, type Settings } from "./settings";

export interface FiniteSum extends Analysis {
  settings: Record<string, number | null>;
  progress: number;
}

export const settings = signal<Settings>({});
export const result = signal<FiniteSum | null>(null);
export const problem = signal("");
export const simulation = signal<"none" | "running" | "stopped" | "done">("none");

// Its own, so that a simulation never holds up a study, nor a study's analysis a slider.
const interpreter = new Python();
let cancel = new AbortController();
let computing: Promise<void> | undefined;

export function change(next: Settings): void {
  cancel.abort();
  settings.value = next;
  simulation.value = "none";
  computing ??= followSettings().finally(() => {
    computing = undefined;
  });
}

/** One call at a time, for the latest settings, so that no queue builds up behind a slider. */
async function followSettings(): Promise<void> {
  for (let done: Settings | undefined; done !== settings.value; ) {
    done = settings.value;
    try {
      result.value = await interpreter.call("depthlab.page.experiments.exact_sum", [
        filledIn(done),
      ]);
      problem.value = "";
    } catch (error) {
      problem.value = messageOf(error);
    }
  }
}

export async function simulate(): Promise<void> {
  cancel = new AbortController();
  const { signal } = cancel;
  const report = (partial: FiniteSum) => {
    if (!signal.aborted) result.value = partial;
  };
  simulation.value = "running";
  try {
    await computing;
    const [args, options] = [[filledIn(settings.value), report], { packages: ["numpy"], signal }];
    await interpreter.call("depthlab.page.experiments.simulate_sum", args, options);
    if (!signal.aborted) simulation.value = "done";
  } catch (error) {
    if (!signal.aborted) [problem.value, simulation.value] = [messageOf(error), "none"];
  }
}

export function stop(): void {
  cancel.abort();
  simulation.value = "stopped";
}
