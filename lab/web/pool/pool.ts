// Workers, started when needed and kept for a while, so that a run's fixed cost stays small.
import { type Remote, wrap } from "comlink";
import type { WorkerApi } from "./run.worker";

const IDLE_MS = 60_000;
const MAX_CORES = 8;

interface Member {
  worker: Worker;
  api: Remote<WorkerApi>;
  retire?: number;
}

const idle: Member[] = [];

function start(): Member {
  const worker = new Worker(new URL("run.worker.js", import.meta.url), { type: "module" });
  return { worker, api: wrap<WorkerApi>(worker) };
}

export function usableCores(): number {
  return Math.min(MAX_CORES, navigator.hardwareConcurrency);
}

/** Do one task on a worker of its own. `signal` asks the task to stop. */
export async function withWorker<T>(
  task: (api: Remote<WorkerApi>) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const member = idle.pop() ?? start();
  const { worker, api } = member;
  clearTimeout(member.retire);
  const { promise: crashed, reject } = Promise.withResolvers<never>();
  worker.onerror = (event) => {
    reject(new Error(`a worker failed: ${event.message ?? "its script did not load"}`));
  };
  const stop = () => api.stop();
  try {
    const done = task(api);
    signal?.addEventListener("abort", stop);
    if (signal?.aborted) stop();
    const result = await Promise.race([done, crashed]);
    idle.push(member);
    member.retire = setTimeout(() => {
      idle.splice(idle.indexOf(member), 1);
      worker.terminate();
    }, IDLE_MS);
    return result;
  } catch (error) {
    // A module that failed to load stays failed in its worker, so a retry needs a new one.
    worker.terminate();
    throw error;
  } finally {
    signal?.removeEventListener("abort", stop);
  }
}
