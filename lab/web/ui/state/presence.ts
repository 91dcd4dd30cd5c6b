// Which plans are running, in any tab, and keeping the screen awake for ours.
import { signal } from "@preact/signals";
import { tried } from "./setup";

const PREFIX = "depthlab plan ";
const ANSWER_MS = 300;
const { locks } = navigator;
/** Plain HTTP has no locks. There a tab asks with an empty message, and the others name their plans. */
const rollCall = locks ? null : tried(() => new BroadcastChannel("depthlab roll call")).value;

export const runningPlans = signal<ReadonlySet<string>>(new Set());

const answeredAt = new Map<string, number>();
rollCall?.addEventListener("message", ({ data: id }: MessageEvent<string>) => {
  if (!id) return;
  answeredAt.set(id, performance.now());
  // A busy tab may answer after the asking one has stopped waiting.
  runningPlans.value = new Set([...runningPlans.peek(), id]);
});

export async function findRunningPlans(): Promise<void> {
  runningPlans.value = new Set(await (rollCall ? answering(rollCall) : locked()));
}

async function locked(): Promise<string[]> {
  const { held = [] } = (await locks?.query().catch(() => undefined)) ?? {};
  const ids = held.flatMap(({ name, mode }) =>
    mode === "exclusive" && name?.startsWith(PREFIX) ? [name.slice(PREFIX.length)] : [],
  );
  for (const id of ids.filter((each) => !runningPlans.peek().has(each))) {
    // Granted when the plan ends, even if that is by its tab's crash.
    locks.request(PREFIX + id, { mode: "shared" }, () => {
      runningPlans.value = new Set([...runningPlans.peek()].filter((each) => each !== id));
    });
  }
  return ids;
}

async function answering(channel: BroadcastChannel): Promise<string[]> {
  channel.postMessage("");
  const asked = performance.now();
  await new Promise((resolve) => setTimeout(resolve, ANSWER_MS));
  return [...answeredAt].flatMap(([id, time]) => (time >= asked ? [id] : []));
}

/** Until the returned function is called. A lock also keeps a hidden tab from being frozen. */
export function holdPlan(id: string): () => void {
  const { promise: released, resolve: release } = Promise.withResolvers<void>();
  locks?.request(PREFIX + id, () => released).catch(() => {});
  const answer = ({ data }: MessageEvent<string>) => data || rollCall?.postMessage(id);
  rollCall?.addEventListener("message", answer);
  // The browser takes a wake lock away whenever the tab is hidden.
  const stayAwake = () =>
    navigator.wakeLock?.request().then(
      (lock) => released.then(() => lock.release()),
      () => {},
    );
  stayAwake();
  document.addEventListener("visibilitychange", stayAwake);
  return () => {
    document.removeEventListener("visibilitychange", stayAwake);
    rollCall?.removeEventListener("message", answer);
    release();
  };
}
