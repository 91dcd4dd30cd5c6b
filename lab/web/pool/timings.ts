// Step timings, remembered across visits. They are only a cache: any that is in doubt is dropped.
import type { Qualification } from "../engines/qualify";
import { SOURCE_HASH } from "../generated/core";

const STORAGE_KEY = "depthlab-timings";
const MAX_ENTRIES = 200;
const MAX_AGE_MS = 30 * 24 * 3600 * 1000;

export type Timing = Pick<Qualification, "step_ms" | "readBackMs">;

interface Entry extends Timing {
  key: string;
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
      ({ step_ms, at }: Entry) => Number(step_ms) > 0 && Date.now() - at < MAX_AGE_MS,
    );
  } catch {
    return [];
  }
}

export function rememberedTiming(key: string): Timing | undefined {
  return entries().find((entry) => entry.key === key);
}

export function rememberTiming(key: string, { step_ms, readBackMs }: Timing): void {
  if (!step_ms) return;
  const kept = [
    { key, step_ms, readBackMs, at: Date.now() },
    ...entries().filter((entry) => entry.key !== key),
  ];
  const stored = { format: 1, stamp: stamp(), entries: kept.slice(0, MAX_ENTRIES) };
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(stored));
  } catch {
    // Storage is blocked or full, so the next visit measures again.
  }
}
