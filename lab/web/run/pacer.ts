// Cutting long work into slices, between which the worker can hear Stop.

export class Pacer {
  private size = 1;

  constructor(
    private readonly sliceMs: number,
    private readonly signal?: AbortSignal,
  ) {}

  /** Do `work` on consecutive ranges that cover 0 to `count`, each about one slice long. */
  async run(count: number, work: (start: number, end: number) => Promise<void>): Promise<void> {
    for (let start = 0; start < count; ) {
      this.signal?.throwIfAborted();
      const end = Math.min(count, start + this.size);
      const began = performance.now();
      await work(start, end);
      const elapsed = performance.now() - began + 0.1;
      const fitting = Math.floor(((end - start) * this.sliceMs) / elapsed);
      // A short last range is mostly its read-back, and says nothing against the size.
      const least = elapsed <= this.sliceMs ? this.size : 1;
      this.size = Math.max(least, Math.min(4 * this.size, fitting));
      start = end;
      await nextTask();
    }
  }
}

const channel = new MessageChannel();
const waiting: Array<() => void> = [];
channel.port1.onmessage = () => waiting.shift()?.();

/** Let waiting messages in. A timer would do, but a hidden tab's timers fire once a second. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    waiting.push(resolve);
    channel.port2.postMessage(null);
  });
}
