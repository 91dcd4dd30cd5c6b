// Whether to share work among threads just now. On a busy machine, or on cores with no cache in
// common, one thread is faster than several, and that can change during a run.

const TRIAL_MS = 8;
/** How many times as long as a trial its winner is kept. */
const TENURE = 25;

export class Sharing {
  shared = true;
  private trying = false;
  private dueMs = TENURE * TRIAL_MS;
  private ms = 0;
  private work = 0;
  private costToBeat = 0;

  /** After each pass over the network. Now and then the other way gets a short trial. */
  record(ms: number, work: number): void {
    this.ms += ms;
    this.work += work;
    if (this.ms < this.dueMs) return;
    const cost = this.ms / this.work;
    if (!this.trying || cost > this.costToBeat) this.shared = !this.shared;
    this.dueMs = this.trying ? TENURE * this.ms : TRIAL_MS;
    this.trying = !this.trying;
    [this.costToBeat, this.ms, this.work] = [cost, 0, 0];
  }
}
