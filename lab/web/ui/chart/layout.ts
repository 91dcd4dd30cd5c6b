// Where a chart's parts go at a given width.
import type { Axis, Chart, Marker, Series, Table } from "../../generated/page";
import { type Scale, scaleOf } from "./scale";

/** What Python describes, and what the page adds for curves that are still growing. */
export interface Drawable extends Omit<Chart, "table"> {
  table: Table | (() => Table);
}

export interface Layout {
  width: number;
  height: number;
  left: number;
  right: number;
  top: number;
  bottom: number;
  x: Scale;
  y: Scale;
  legend: Array<{ series: Series; label: string; x: number; y: number }>;
  /** The height at which a marker without a y is drawn. */
  edge(marker: Marker): number;
}

/** The first half stay apart for colour-blind readers. Curves in the second half are dashed. */
export const PALETTE_SIZE = 16;
const [LINE, PLOT_HEIGHT, ROW_HEIGHT, EDGE_ROW, MAX_LEGEND] = [18, 180, 30, 10, 24];
const TICK_SPACING = 64;
export const SWATCH = 20;

export function colorOf(index: number | null): string {
  return index === null ? "var(--faint)" : `var(--arm-${index % PALETTE_SIZE})`;
}

let ruler: CanvasRenderingContext2D | null;

function textWidth(text: string): number {
  if (!ruler) {
    ruler = document.createElement("canvas").getContext("2d");
    if (ruler) ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  }
  return ruler?.measureText(text).width ?? 0;
}

/** Where to centre a label that belongs at `x`, so that the chart's edge does not cut it. */
export function labelPlace(label: string, x: number, { width }: Layout): number {
  return Math.min(x, width - textWidth(label) / 2);
}

function shortened(text: string, room: number): string {
  const needed = textWidth(text);
  return needed <= room ? text : `${text.slice(0, Math.floor((text.length * room) / needed) - 2)}…`;
}

function legendOf(chart: Drawable, width: number): Layout["legend"] {
  const keyed = chart.series.filter((s) => s.legend);
  let named = new Map(keyed.map((s) => [s.name, s]));
  if (named.size > MAX_LEGEND) {
    // A sweep's arms are many, but those that differ only in "field=value" may share a colour.
    const family = (s: Series) => s.name.replace(/ \w+=.*/, "");
    const families = new Map(keyed.map((s) => [family(s), s]));
    if (keyed.every((s) => families.get(family(s))?.color === s.color)) named = families;
  }
  let [x, y] = [0, LINE / 2];
  return [...(named.size > MAX_LEGEND ? [] : named)].map(([name, series]) => {
    const label = shortened(name, width - SWATCH);
    const room = SWATCH + textWidth(label);
    if (x && x + room > width) [x, y] = [0, y + LINE];
    const entry = { series, label, x, y };
    x += room + 14;
    return entry;
  });
}

export function layOut(chart: Drawable, width: number): Layout {
  const { series, markers } = chart;
  const legend = legendOf(chart, width);
  const edgeColors = [...new Set(markers.filter((m) => m.y === null).map((m) => m.color))];
  const top = (legend.at(-1)?.y ?? 0) + (legend.length ? LINE : 6);
  const dataTop = top + EDGE_ROW * (edgeColors.length && edgeColors.length + 0.5);
  const rows = chart.y.categories.length;
  const bottom = dataTop + (rows ? Math.max(2.2, rows) * ROW_HEIGHT : PLOT_HEIGHT);
  const values = (along: "x" | "y") => {
    const spread = (chart.kind === "intervals") === (along === "x");
    const ofSeries = series.flatMap((s) =>
      spread ? [...s[along], ...s.low, ...s.high] : s[along],
    );
    return [...ofSeries, ...markers.map((marker) => marker[along])];
  };
  const categories = chart.y.categories.map((name) => shortened(name, 0.36 * width));
  const y = scaleOf({ ...chart.y, categories }, values("y"), [bottom, dataTop], 38);
  const labels = y.ticks.reduce((most, tick) => Math.max(most, textWidth(tick.label)), 20);
  const [left, right] = [labels + 10 + (chart.y.label ? LINE : 0), width - 8];
  const across = (spacing: number) => scaleOf(chart.x, values("x"), [left, right], spacing);
  const widest = Math.max(0, ...across(TICK_SPACING).ticks.map((tick) => textWidth(tick.label)));
  // Ticks may come a third closer than asked for.
  const x = across(Math.max(TICK_SPACING, 1.3 * (widest + 12)));
  return {
    ...{ width, height: bottom + 42, left, right, top, bottom, y, legend },
    x,
    edge: (marker) => top + EDGE_ROW * (edgeColors.indexOf(marker.color) + 0.7),
  };
}

export function axisOf(label: string, more: Partial<Axis> = {}): Axis {
  return {
    label,
    log: false,
    integer: false,
    reference: null,
    include: [],
    categories: [],
    ...more,
  };
}
