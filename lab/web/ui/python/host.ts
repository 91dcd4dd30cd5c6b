// What a script may ask of the page. Its twin is lab/depthlab/page/script.py.
import type { Spec } from "../../generated/core";
import type { Plan } from "../../generated/page";
import { withStorage } from "../../storage/client";
import type { Job } from "../state/plans";
import { beginPlan, type Session } from "../state/session";
import { scopeRows } from "../state/view";

/** Each study is a plan of its own, and the single runs between studies are one. */
export class Host {
  readonly #title: string;
  readonly #stopped: AbortSignal;
  readonly #onStop: () => void;
  readonly #onShow = scopeRows.peek();
  readonly #runs = new Map<string, AbortController>();
  #session?: Session;
  #ended = Promise.resolve();

  /** `onStop` hears when the page stops the plan: on request, or because a run failed. */
  constructor(title: string, stopped: AbortSignal, onStop: () => void) {
    [this.#title, this.#stopped, this.#onStop] = [title, stopped, onStop];
    stopped.addEventListener("abort", () => this.#session?.stop());
  }

  open = async (jobs: Job[]): Promise<number> =>
    (this.#session ?? (await this.#begin(this.#title))).open(jobs);

  openStudy = async (plan: Plan): Promise<number> => {
    await this.endPlan();
    return (await this.#begin(plan.title || this.#title)).openStudy(plan);
  };

  /** Runs that the script has left behind are stopped. */
  endPlan = (): Promise<void> => {
    const session = this.#session;
    this.#session = undefined;
    session?.signal.removeEventListener("abort", this.#onStop);
    if (session && this.#runs.size) session.stop();
    if (session) this.#ended = session.end();
    return this.#ended;
  };

  run = (job: Job) => {
    const [session, cancel] = [this.#opened(), new AbortController()];
    this.#runs.set(job.name, cancel);
    return session.run(job, cancel.signal).finally(() => this.#runs.delete(job.name));
  };

  cancel = (name: string): void => this.#runs.get(name)?.abort();

  estimate = (spec: Spec): number => this.#opened().estimate(spec);

  records = () => withStorage((api) => api.records(this.#onShow.map(({ id }) => [id, id])));

  async #begin(title: string): Promise<Session> {
    await this.#ended;
    this.#stopped.throwIfAborted();
    this.#session = beginPlan({ title });
    this.#session.signal.addEventListener("abort", this.#onStop);
    return this.#session;
  }

  #opened(): Session {
    if (!this.#session) throw new Error("the plan has ended");
    return this.#session;
  }
}
