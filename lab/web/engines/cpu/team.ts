// The threads that share a layer's blocks. A block's arithmetic is the same whoever does it, so
// results do not depend on how many there are.
import type { Kernels } from "../../generated/cpu";
import type { Layout } from "./layout";
import { Sharing } from "./sharing";

const PAGE = 65536;
export type Pass = "forward" | "backward";

// Words of the control area, a cache line apart where different threads write them.
const TICKET = 0; // the blocks still to claim; below zero once the team has ended
const DONE = 16;
const PASS = 32;
const DESCRIPTOR = 33;
const SLEEPERS = 48;
const ENDED = -1;
/** Passes follow each other within microseconds, which is less than it takes to wake a thread. */
const SPINS = 20_000;

export interface Invitation {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  control: number;
  scratch: number;
}

export class Member {
  readonly kernels: Kernels;
  readonly memory: WebAssembly.Memory;
  protected readonly control: Int32Array;
  protected readonly scratch: number;

  constructor({ module, memory, control, scratch }: Invitation) {
    const { exports } = new WebAssembly.Instance(module, { engine: { memory } });
    this.kernels = exports as unknown as Kernels;
    this.memory = memory;
    this.control = new Int32Array(memory.buffer, control);
    this.scratch = scratch;
  }

  /** A helper thread's whole life. */
  serve(): void {
    const { control } = this;
    for (let idle = 0; Atomics.load(control, TICKET) !== ENDED; idle++) {
      if (this.claimBlocks()) {
        Atomics.notify(control, DONE);
        idle = 0;
      }
      if (idle < SPINS) continue;
      Atomics.add(control, SLEEPERS, 1);
      Atomics.wait(control, TICKET, 0);
      Atomics.sub(control, SLEEPERS, 1);
      idle = 0;
    }
  }

  /** Work until no block is left to claim. A claimed block keeps its pass from being replaced. */
  protected claimBlocks(): boolean {
    const { control } = this;
    let worked = false;
    for (let left = Atomics.load(control, TICKET); left > 0; left = Atomics.load(control, TICKET)) {
      if (Atomics.compareExchange(control, TICKET, left, left - 1) !== left) continue;
      this.block(control[PASS] ? "backward" : "forward", control[DESCRIPTOR], left - 1);
      Atomics.add(control, DONE, 1);
      worked = true;
    }
    return worked;
  }

  protected block(pass: Pass, descriptor: number, block: number): void {
    if (pass === "forward") this.kernels.forward(descriptor, block);
    else this.kernels.backward(descriptor, block, this.scratch);
  }
}

export class Leader extends Member {
  private readonly sharing = new Sharing();

  constructor(
    invitation: Invitation,
    private readonly helpers: Worker[],
  ) {
    super(invitation);
  }

  /** Wraps a whole pass over the network, whose cost is proportional to `work`. */
  timed<T>(work: number, pass: () => T): T {
    const began = performance.now();
    const result = pass();
    this.sharing.record(performance.now() - began, work);
    return result;
  }

  /** Returns when all blocks are done. A helper that is late or absent only does fewer. */
  run(pass: Pass, descriptor: number, blocks: number): void {
    const { control } = this;
    if (!this.helpers.length || !this.sharing.shared || blocks === 1) {
      for (let block = 0; block < blocks; block++) this.block(pass, descriptor, block);
      return;
    }
    control[PASS] = Number(pass === "backward");
    control[DESCRIPTOR] = descriptor;
    Atomics.store(control, DONE, 0);
    Atomics.store(control, TICKET, blocks);
    if (Atomics.load(control, SLEEPERS)) Atomics.notify(control, TICKET);
    this.claimBlocks();
    for (let spins = 0, done = 0; done < blocks; done = Atomics.load(control, DONE)) {
      // On a busy machine the helper may be waiting for this very core.
      if (++spins > SPINS) Atomics.wait(control, DONE, done);
    }
  }

  end(): void {
    Atomics.store(this.control, TICKET, ENDED);
    Atomics.notify(this.control, TICKET);
    for (const helper of this.helpers) helper.terminate();
  }
}

export async function startTeam(module: WebAssembly.Module, layout: Layout): Promise<Leader> {
  const [own, ...others] = layout.scratch;
  const pages = Math.ceil(layout.bytes / PAGE);
  let memory: WebAssembly.Memory;
  try {
    memory = new WebAssembly.Memory({ initial: pages, maximum: pages, shared: others.length > 0 });
  } catch {
    throw new Error(`the browser could not give ${Math.ceil(layout.bytes / 1e6)} MB of memory`);
  }
  const invitation = (scratch: number) => ({ module, memory, control: layout.control, scratch });
  const helpers = others.flatMap((scratch) => {
    const helper = new Worker(new URL("helper.worker.js", import.meta.url), { type: "module" });
    helper.onerror = (event) => event.preventDefault(); // the others do its share
    try {
      helper.postMessage(invitation(scratch));
      return [helper];
    } catch {
      // WebKitGTK calls a page isolated, and yet refuses to clone this message.
      helper.terminate();
      return [];
    }
  });
  return new Leader(invitation(own), helpers);
}
