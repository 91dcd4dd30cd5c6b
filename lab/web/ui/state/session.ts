// One plan in progress: it trains the jobs that it is handed, shows them, and stores them.
import { signal } from "@preact/signals";
import { messageOf } from "../../errors";
import type { RunRecord, Spec } from "../../generated/core";
import type { Plan as StudyPlan } from "../../generated/page";
import { manifestOf, openPlan } from "../../lab";
import { keepOffline } from "../../offline/register";
import type { BackendChoice } from "../../pool/choose";
import type { Plan } from "../../pool/plan";
import type { RunResult } from "../../run/job";
import { outputsOf } from "../../storage/outputs";
import { isFinished, type RunPlace, runId, type StoredPlan } from "../../storage/types";
import { type Live, type LiveRun, lastPlan, live, publish } from "./live";
import { notify } from "./notices";
import { type Job, representatives } from "./plans";
import { holdPlan } from "./presence";
import { announce, rowsInOrder, savePlan, storeRun } from "./runs";
import { setup } from "./setup";
import { chosenScope } from "./view";

export const activeSession = signal<Session | null>(null);

export interface PlanOptions extends Partial<StoredPlan> {
  title: string;
  /** By default, the set-up's. */
  backend?: BackendChoice;
}

/** With the `id` of a stored plan, that plan goes on. Whoever begins a plan must `end` it. */
export function beginPlan({ backend = setup.value.backend, ...given }: PlanOptions): Session {
  if (activeSession.value) throw new Error("another plan is running; wait for it or stop it");
  const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
  const fresh = { id, created: Date.now(), total: 0, link: "", study: "" };
  const session = new Session({ ...fresh, ...given, state: "open" }, backend);
  activeSession.value = session;
  return session;
}

/** Its methods are fields, so that the whole can be an argument to Python. */
export class Session {
  readonly #cancel = new AbortController();
  readonly signal = this.#cancel.signal;
  readonly #live: Live;
  readonly #backend: BackendChoice;
  readonly #release: () => void;
  readonly #places = new Map<string, RunPlace>();
  readonly #families: string[] = [];
  readonly #started = new Set<string>();
  readonly #unsettled = new Set<Promise<unknown>>();
  #stored: StoredPlan;
  #engine?: Plan;
  #lastDropping?: LiveRun;
  #problem = "";

  constructor(stored: StoredPlan, backend: BackendChoice) {
    [this.#stored, this.#backend] = [stored, backend];
    this.#release = holdPlan(stored.id);
    this.#live = {
      ...{ plan: stored.id, began: performance.now(), waiting: "Starting", backend: "" },
      ...{ total: stored.total, reused: this.#finished(), ended: 0, runs: [] },
      seconds: { train: 0, evaluate: 0 },
    };
    chosenScope.value = stored.id;
    lastPlan.value = null;
    publish(this.#live, true);
  }

  manifest = (dataset: string) => manifestOf(dataset);

  /** Add jobs to the plan, whose engine the first ones choose. Gives how many may run at once. */
  open = (jobs: Job[]): Promise<number> => this.#open(jobs, (job) => job.arm);

  openStudy = (plan: StudyPlan): Promise<number> =>
    this.#open(plan.runs, (run) => run.family, plan);

  estimate = (spec: Spec): number => this.#opened().estimateSeconds(spec);

  /** `signal` stops this run alone. */
  run = (job: Job, signal = this.signal): Promise<RunRecord> =>
    this.#track(this.#train(job, AbortSignal.any([this.signal, signal])));

  /** With a problem, the visitor is told why the plan ended. */
  stop = (problem = ""): void => {
    if (!this.signal.aborted) this.#problem = problem;
    this.#cancel.abort();
    this.#live.waiting = "Stopping";
    if (activeSession.value === this) publish(this.#live, true);
  };

  end = async (problem = ""): Promise<void> => {
    const ranOut = !this.signal.aborted && !problem;
    if (!ranOut) this.stop(problem);
    while (this.#unsettled.size) await Promise.allSettled(this.#unsettled);
    const state = ranOut || this.#finished() >= this.#stored.total ? "finished" : "stopped";
    if (this.#engine) await this.#track(savePlan({ ...this.#stored, state })).catch(() => {});
    if (this.#problem) notify(`The plan ended early: ${this.#problem}`, "error");
    this.#release();
    if (activeSession.value !== this) return;
    const shown = this.#lastDropping ?? this.#live.followed;
    lastPlan.value = this.#live.ended ? { id: this.#stored.id, shown } : null;
    publish(null, true);
    activeSession.value = null;
    if (this.#live.ended) keepOffline();
  };

  async #open<J extends Job>(jobs: J[], family: (job: J) => string, study?: StudyPlan) {
    this.#live.waiting = "Checking the engine against PyTorch";
    for (const job of jobs) {
      if (!this.#families.includes(family(job))) this.#families.push(family(job));
      const [index, color] = [this.#places.size, this.#families.indexOf(family(job))];
      this.#places.set(job.name, { plan: this.#stored.id, name: job.name, index, color });
    }
    this.#live.total = this.#places.size;
    publish(this.#live);
    this.signal.throwIfAborted();
    const stopped = new Promise<never>((_, reject) => {
      this.signal.addEventListener("abort", () => reject(this.signal.reason));
    });
    const specs = representatives(jobs.map((job) => job.spec));
    const backend = this.#engine?.choice.backend ?? this.#backend;
    this.#engine = await Promise.race([openPlan(specs, backend), stopped]);
    this.#live.backend = this.#engine.choice.backend;
    this.#stored = { ...this.#stored, total: this.#places.size };
    this.#keep(savePlan(this.#stored, study));
    return this.#engine.slots;
  }

  #opened(): Plan {
    if (!this.#engine) throw new Error("a plan must be opened before it runs");
    return this.#engine;
  }

  async #train({ name, arm, spec }: Job, signal: AbortSignal): Promise<RunRecord> {
    this.signal.throwIfAborted();
    const [state, place] = [this.#live, this.#places.get(name)];
    if (!place || this.#started.has(name)) throw new Error(`${name} is no job that is left to do`);
    this.#started.add(name);
    const run: LiveRun = { id: runId(place), arm, color: place.color, spec, history: [] };
    state.runs = [...state.runs, run];
    let result: RunResult;
    try {
      result = await this.#opened().run(spec, {
        arm,
        signal,
        keepWeights: true,
        onProgress: (progress) => {
          run.progress = progress;
          if (progress.checkpoint) run.history = [...run.history, progress.checkpoint];
          if (deservesDiagram(run, state.followed)) state.followed = run;
          publish(state);
        },
        onDownload: (received, total) => {
          state.waiting = `Fetching the data, ${Math.floor((100 * received) / total)}%`;
          if (!this.signal.aborted) publish(state);
        },
      });
    } catch (error) {
      this.stop(messageOf(error));
      throw error;
    }
    const { record } = result;
    if (record.status === "failed") this.stop(record.reason);
    this.#keep(this.#store(place, run, result));
    return record;
  }

  async #store(place: RunPlace, run: LiveRun, { record, testLogits, weights }: RunResult) {
    const state = this.#live;
    const classes = record.data.classes.length;
    const outputs = testLogits && {
      selected: outputsOf(record.spec.loss, testLogits.selected, classes),
      final: outputsOf(record.spec.loss, testLogits.final, classes),
    };
    run.history = record.history;
    if (run.progress) {
      // The last report may be from long before the last step.
      run.progress = { ...run.progress, phase: "test", steps: record.steps, skips: record.skips };
    }
    const row = await storeRun(place, { record, outputs, weights });
    if (drops(run)) this.#lastDropping = run;
    state.ended += Number(isFinished(record));
    state.seconds.train += record.seconds.train;
    state.seconds.evaluate += record.seconds.evaluate;
    state.runs = state.runs.filter((each) => each !== run);
    announce({ rows: [row] });
    publish(state);
  }

  #finished(): number {
    return rowsInOrder.value.filter((row) => row.plan === this.#stored.id && isFinished(row))
      .length;
  }

  /** Training does not wait for storage, but `end` does. */
  #keep(saving: Promise<void>): void {
    this.#track(saving).catch((error) => this.stop(messageOf(error)));
  }

  #track<T>(work: Promise<T>): Promise<T> {
    this.#unsettled.add(work);
    return work.finally(() => this.#unsettled.delete(work));
  }
}

function drops(run: LiveRun): boolean {
  return run.spec.drop.some(Boolean);
}

/** The diagram stays with one run to its end, and prefers one with gates to show. */
function deservesDiagram(run: LiveRun, followed?: LiveRun): boolean {
  if (!followed || (drops(run) && !drops(followed))) return true;
  const others = live.peek()?.runs ?? [];
  const better = !drops(run) && others.some(drops);
  return followed.progress?.phase === "test" && run.progress?.phase === "train" && !better;
}
