// From values to pixels, with round ticks.
import type { Axis } from "../../generated/page";
import { short } from "../format";

export interface Scale {
  at(value: number): number;
  ticks: Array<{ value: number; label: string }>;
}

const MARGIN = 0.05;

export function plottable(axis: Axis, value: number | null | undefined): value is number {
  return typeof value === "number" && Number.isFinite(value) && (!axis.log || value > 0);
}

/** Zoomed to the values, from one pixel to another, with a tick about every `spacing` pixels. */
export function scaleOf(
  axis: Axis,
  values: Array<number | null>,
  [start, end]: [number, number],
  spacing: number,
): Scale {
  const { categories } = axis;
  if (categories.length) {
    return {
      at: (value) => end + ((value + 0.5) / categories.length) * (start - end),
      ticks: categories.map((label, value) => ({ value, label })),
    };
  }
  const warp = axis.log ? Math.log10 : (value: number) => value;
  const shown = [...values, ...axis.include, axis.reference].filter((v) => plottable(axis, v));
  let low = shown.reduce((least, value) => Math.min(least, warp(value)), Infinity);
  let high = shown.reduce((most, value) => Math.max(most, warp(value)), -Infinity);
  if (!shown.length) [low, high] = [0, 1];
  const flat = high - low <= 1e-9 * Math.abs(high);
  const margin = flat ? (axis.integer ? 1 : Math.abs(low) / 20 || 1) : MARGIN * (high - low);
  [low, high] = [low - margin, high + margin];
  const count = Math.max(2, Math.abs(end - start) / spacing);
  const ticks = axis.log ? logTicks(low, high, count) : linearTicks(low, high, count, axis.integer);
  return {
    at: (value) => start + ((warp(value) - low) / (high - low)) * (end - start),
    ticks: shown.length ? ticks.map((value) => ({ value, label: short(value, 10) })) : [],
  };
}

function linearTicks(low: number, high: number, count: number, integer = false): number[] {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = [1, 2, 5, 10].find((multiple) => 1.3 * multiple * power >= rough) ?? 10;
  const step = Math.max(round * power, integer ? 1 : 0);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** `low` and `high` are exponents. */
function logTicks(low: number, high: number, count: number): number[] {
  if (high - low < 0.7) return linearTicks(10 ** low, 10 ** high, count);
  if (high - low > count / 1.5) return linearTicks(low, high, count, true).map((e) => 10 ** e);
  const multiples = high - low > count / 2.5 ? [1, 3] : [1, 2, 5];
  return linearTicks(Math.floor(low), high, 100, true)
    .flatMap((exponent) => multiples.map((multiple) => multiple * 10 ** exponent))
    .filter((value) => value >= 10 ** low && value <= 10 ** high);
}
