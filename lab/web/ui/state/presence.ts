// Which plans are running, in any tab, and keeping the screen awake for ours.
import { signal } from "@preact/signals";

const PREFIX = "depthlab plan ";

/** Plain HTTP has no locks, and so cannot tell a plan in another tab from an interrupted one. */
export const runningPlans = signal<ReadonlySet<string>>(new Set());

export async function findRunningPlans(): Promise<void> {
  const { held = [] } = (await navigator.locks?.query().catch(() => undefined)) ?? {};
  runningPlans.value = new Set(held.map((lock) => lock.name?.slice(PREFIX.length) ?? ""));
}

/** Until the returned function is called. A lock also keeps a hidden tab from being frozen. */
export function holdPlan(id: string): () => void {
  const { promise: released, resolve: release } = Promise.withResolvers<void>();
  navigator.locks?.request(PREFIX + id, () => released).then(findRunningPlans, () => {});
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
    release();
  };
}
