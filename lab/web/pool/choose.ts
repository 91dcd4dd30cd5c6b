// Choosing one engine for a whole plan.
import type { Backend } from "../engines/engine";
import type { GpuBackend, Probed } from "../engines/probe";
import type { Qualification } from "../engines/qualify";
import { messageOf } from "../errors";
import type { Attempt } from "../generated/core";
import type { Network } from "../run/network";
import { withWorker } from "./pool";
import { rememberedTiming, rememberTiming } from "./timings";

export type BackendChoice = Backend | "auto";
export const BACKENDS: Backend[] = ["cpu", "webgpu", "webgl"];
export const BACKEND_CHOICES: BackendChoice[] = ["auto", ...BACKENDS];

/** `auto` gives up on a GPU that takes longer to answer, as a broken driver may never do. */
const PATIENCE_SECONDS = { probe: 5, qualify: 60 };

export interface Choice {
  backend: Backend;
  attempts: Attempt[];
  /** Of the largest network. */
  stepMs: number;
}

/** How the CPU would be shared out. A GPU takes one run at a time. */
export interface CpuShare {
  slots: number;
  coresPerRun: number;
}

/** A step's cost grows with the batch, on top of the update, which costs about eight examples. */
export function stepWork({ parameters, batchSize }: Network): number {
  return parameters * (batchSize + 8);
}

/** Rejects, with each attempt's reason, if no engine can train these networks. */
export async function chooseEngine(
  choice: BackendChoice,
  networks: Network[],
  cpu: CpuShare,
  readBacksPerStep: number,
): Promise<Choice> {
  const distinct = new Map(networks.map((network) => [sizeOf(network), network]));
  const largestFirst = [...distinct.values()].sort((a, b) => stepWork(b) - stepWork(a));
  const contest = new Contest(largestFirst, cpu, readBacksPerStep);
  if (choice === "auto") return contest.fastest();
  const attempt = contest.inPlan(await contest.qualify(choice));
  if (!attempt.passed) throw new Error(`backend: ${choice} cannot run here: ${attempt.reason}`);
  return { backend: choice, attempts: [attempt], stepMs: attempt.step_ms ?? 0 };
}

function sizeOf({ dtype, batchSize, layers }: Network): string {
  return [dtype, batchSize, layers[0].inputs, ...layers.map((layer) => layer.outputs)].join(" ");
}

export function timingKey(backend: Backend, adapter: string, network: Network, cores: number) {
  return JSON.stringify([backend, adapter, sizeOf(network), backend === "cpu" ? cores : 0]);
}

export function probeAdapter(backend: GpuBackend): Promise<Probed> {
  return withWorker((api) => within<Probed>(api.probe(backend), PATIENCE_SECONDS.probe)).catch(
    (error) => ({ problem: messageOf(error) }),
  );
}

/** Of this visit. A failure is never kept, since its cause may pass. */
const passed = new Map<string, Qualification>();
/** Software adapters that were found, so that every run does not pay to find them again. */
const software = new Map<GpuBackend, string>();

class Contest {
  private readonly attempts = new Map<Backend, Qualification>();
  private readonly adapters = new Map<Backend, string>();
  /** Those whose attempt is only a remembered timing. */
  private readonly unproven = new Set<Backend>();

  constructor(
    private readonly networks: Network[],
    private readonly cpu: CpuShare,
    private readonly readBacksPerStep: number,
  ) {}

  async fastest(): Promise<Choice> {
    await this.enter("cpu");
    await this.enter("webgpu");
    for (;;) {
      if (this.webGlCouldWin() && !this.attempts.has("webgl")) await this.enter("webgl");
      const skipped = failure("webgl", "not tried: WebGPU already drives this GPU", 0);
      const attempts = BACKENDS.map((backend) =>
        this.inPlan(this.attempts.get(backend) ?? skipped),
      );
      const [best] = attempts.filter((a) => a.passed).sort((a, b) => this.cost(a) - this.cost(b));
      if (!best) {
        const reasons = attempts.map(({ backend, reason }) => `${backend}: ${reason}`).join("; ");
        throw new Error(`backend: no engine can run here. ${reasons}`);
      }
      const backend = best.backend as Backend;
      if (!this.unproven.delete(backend)) return { backend, attempts, stepMs: best.step_ms ?? 0 };
      const proof = await this.qualify(backend, PATIENCE_SECONDS.qualify);
      // The remembered timing stands unless it is bettered, so that noise does not flip the choice.
      const remembered = this.attempts.get(backend)?.step_ms ?? Number.POSITIVE_INFINITY;
      const step_ms = proof.step_ms && Math.min(proof.step_ms, remembered);
      this.record(backend, { ...proof, step_ms });
    }
  }

  /** The attempt as the record has it: a step carries its share of this plan's read-backs. */
  inPlan({ readBackMs = 0, ...attempt }: Qualification): Attempt {
    const step_ms = attempt.step_ms && attempt.step_ms + readBackMs * this.readBacksPerStep;
    return { ...attempt, step_ms };
  }

  /** It drives the same GPU with more passes, and is a large download, but its waits are short. */
  private webGlCouldWin(): boolean {
    const webgpu = this.attempts.get("webgpu");
    return !webgpu?.step_ms || (webgpu.readBackMs ?? 0) * this.readBacksPerStep > webgpu.step_ms;
  }

  async qualify(backend: Backend, patience?: number): Promise<Qualification> {
    const key = [this.key(backend), ...this.networks.map(sizeOf)].join();
    const known = passed.get(key);
    if (known) return known;
    const began = performance.now();
    const attempt = await withWorker((api) =>
      within(
        api.qualify(backend, this.networks, this.cpu.coresPerRun),
        backend === "cpu" ? undefined : patience,
      ),
    ).catch((error) => failure(backend, messageOf(error), secondsSince(began)));
    if (attempt.passed) passed.set(key, attempt);
    return attempt;
  }

  private cost({ backend, step_ms }: Attempt): number {
    return (step_ms ?? 0) / (backend === "cpu" ? this.cpu.slots : 1);
  }

  private async enter(backend: Backend): Promise<void> {
    const began = performance.now();
    const refusal = backend === "cpu" ? null : await this.findAdapter(backend);
    const timing = rememberedTiming(this.key(backend));
    if (refusal) {
      this.record(backend, failure(backend, refusal, secondsSince(began)));
    } else if (timing) {
      const { step_ms, readBackMs } = timing;
      const reason = "timing remembered from an earlier check";
      this.attempts.set(backend, {
        backend,
        passed: true,
        reason,
        step_ms,
        readBackMs,
        seconds: 0,
      });
      this.unproven.add(backend);
    } else {
      this.record(backend, await this.qualify(backend, PATIENCE_SECONDS.qualify));
    }
  }

  /** Gives the reason not to try the backend, if there is one. */
  private async findAdapter(backend: GpuBackend): Promise<string | null> {
    const known = software.get(backend);
    if (known) return known;
    const found = await probeAdapter(backend);
    if ("problem" in found) return found.problem;
    this.adapters.set(backend, found.name);
    if (found.software) software.set(backend, `not tried: the only adapter is ${found.name}`);
    return software.get(backend) ?? null;
  }

  private record(backend: Backend, attempt: Qualification): void {
    this.attempts.set(backend, attempt);
    rememberTiming(this.key(backend), attempt);
  }

  private key(backend: Backend): string {
    const adapter = this.adapters.get(backend) ?? "";
    return timingKey(backend, adapter, this.networks[0], this.cpu.coresPerRun);
  }
}

function failure(backend: Backend, reason: string, seconds: number): Attempt {
  return { backend, passed: false, reason, seconds, step_ms: null };
}

function secondsSince(began: number): number {
  return (performance.now() - began) / 1000;
}

function within<T>(pending: Promise<T>, seconds?: number): Promise<T> {
  if (!seconds) return pending;
  const { promise, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(reject, 1000 * seconds, new Error(`no answer in ${seconds} s`));
  return Promise.race([pending, promise]).finally(() => clearTimeout(timer));
}
