// Calling Python. Nothing is fetched before the first call.
import { proxy, type Remote, wrap } from "comlink";
import { messageOf } from "../errors";
import { type Callback, type Parcel, pack, unpack } from "./parcel";
import type { PythonApi } from "./python.worker";

export interface CallOptions {
  /** Fetched first, once. Only `numpy` is on offer besides msgspec. */
  packages?: string[];
  /** Cancels an async function. To end any other, call it on a `Python` that you can terminate. */
  signal?: AbortSignal;
}

interface Session {
  worker: Worker;
  api: Remote<PythonApi>;
  ready: Promise<void>;
  /** The rejections of the calls in flight. */
  pending: Set<(error: Error) => void>;
}

/** One interpreter in a worker of its own. After a failure or `terminate`, a call starts anew. */
export class Python {
  private session?: Session;
  private calls = 0;

  /** Start the interpreter ahead of a call. */
  async start(): Promise<void> {
    await this.within(async () => {});
  }

  /**
   * Call a function, plain or async, by its dotted name. Arguments and results are JSON values;
   * structs arrive as objects. At any depth, a typed array or Blob becomes `bytes`, `bytes`
   * becomes a Uint8Array, and a function becomes a callable whose result Python may await.
   * A LabError rejects with its message.
   */
  call<T>(name: string, args: unknown[] = [], options: CallOptions = {}): Promise<T> {
    const { packages = [], signal } = options;
    const [number, callbacks] = [this.calls++, [] as Callback[]];
    const invoke = async (index: number, values: Parcel) =>
      pack([await callbacks[index](...unpack<never[]>(values))], callbacks);
    return this.within(async (api) => {
      signal?.throwIfAborted();
      const reply = api.call(
        number,
        name,
        pack(args, callbacks),
        packages,
        proxy({ invoke, flush() {} }),
      );
      const cancel = () => api.cancel(number);
      signal?.addEventListener("abort", cancel);
      const parcel = await reply.finally(() => signal?.removeEventListener("abort", cancel));
      const { result, error, trace } = unpack<{ result: T; error?: string; trace?: string }>(
        parcel,
      );
      if (trace) console.error(trace);
      if (error !== undefined) throw new Error(error, { cause: trace });
      return result;
    });
  }

  /** End the interpreter, even in an endless loop. Calls in flight reject with the reason. */
  terminate(reason = "stopped on request"): void {
    this.session?.worker.terminate();
    for (const reject of this.session?.pending ?? []) reject(new Error(reason));
    this.session = undefined;
  }

  private within<T>(task: (api: Remote<PythonApi>) => Promise<T>): Promise<T> {
    this.session ??= this.open();
    const { api, ready, pending } = this.session;
    return new Promise((resolve, reject) => {
      pending.add(reject);
      ready
        .then(() => task(api))
        .then(resolve, reject)
        .finally(() => pending.delete(reject));
    });
  }

  private open(): Session {
    const worker = new Worker(new URL("python.worker.js", import.meta.url), { type: "module" });
    const api = wrap<PythonApi>(worker);
    const fail = (cause: string) => this.session?.worker === worker && this.terminate(cause);
    worker.onerror = (event) => fail(`Python failed: ${event.message ?? "its script is missing"}`);
    const ready = api.ready();
    ready.catch((error) => fail(`Python did not load: ${messageOf(error)}`));
    return { worker, api, ready, pending: new Set() };
  }
}

/** The page's interpreter, for studies and analysis. */
export const python = new Python();
