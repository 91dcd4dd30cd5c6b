// Step timings, remembered across visits. They are only a cache: any that is in doubt is dropped.
import { SOURCE_HASH } from "../generated/core";

const STORAGE_KEY = "depthlab-timings";
const MAX_ENTRIES = 200;
const MAX_AGE_MS = 30 * 24 * 3600 * 1000;

interface Entry {
  key: string;
  stepMs: number;
  at: number;
}

/** A new build of the engines, a new browser or another CPU makes all timings stale. */
function stamp(): string {
  return JSON.stringify([SOURCE_HASH, navigator.userAgent, navigator.hardwareConcurrency]);
}

function entries(): Entry[] {
  try {
    const stored = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "");
    if (stored.format !== 1 || stored.stamp !== stamp()) return [];
    return stored.entries.filter(
      ({ stepMs, at }: Entry) => stepMs > 0 && Date.now() - at < MAX_AGE_MS,
    );
  } catch {
    return [];
  }
}

export function rememberedStepMs(key: string): number | undefined {
  return entries().find((entry) => entry.key === key)?.stepMs;
}

export function rememberStepMs(key: string, stepMs: number): void {
  const kept = [{ key, stepMs, at: Date.now() }, ...entries().filter((entry) => entry.key !== key)];
  const stored = { format: 1, stamp: stamp(), entries: kept.slice(0, MAX_ENTRIES) };
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(stored));
  } catch {
    // Storage is blocked or full, so the next visit measures again.
  }
}
