// A chart's series and markers.
import type { Marker, Series } from "../../generated/page";
import { colorOf, type Drawable, type Layout } from "./layout";
import { plottable } from "./scale";

interface Props {
  chart: Drawable;
  layout: Layout;
}

/** The stretches of consecutive indices that pass a test. */
function stretches(count: number, passes: (index: number) => boolean): number[][] {
  const all: number[][] = [[]];
  for (let index = 0; index < count; index++) {
    if (passes(index)) all[all.length - 1].push(index);
    else all.push([]);
  }
  return all.filter((each) => each.length);
}

export function SeriesMarks({ chart, layout, series }: Props & { series: Series }) {
  const { x, y, low, high } = series;
  const sideways = chart.kind === "intervals";
  const at = (a: number | null, b: number | null) =>
    `${layout.x.at(a ?? 0).toFixed(1)},${layout.y.at(b ?? 0).toFixed(1)}`;
  const end = (i: number, ends: Series["low"]) =>
    sideways ? at(ends[i], y[i]) : at(x[i], ends[i]);
  const drawn = (i: number) => plottable(chart.x, x[i]) && plottable(chart.y, y[i]);
  const along = sideways ? chart.x : chart.y;
  const lines = stretches(x.length, drawn);
  const spans = stretches(
    low.length,
    (i) => drawn(i) && plottable(along, low[i]) && plottable(along, high[i]),
  );
  const band = (span: number[]) =>
    `M${[...span.map((i) => end(i, low)), ...span.toReversed().map((i) => end(i, high))].join("L")}Z`;
  const whisker = (i: number) => `M${end(i, low)}L${end(i, high)}`;
  const line = lines
    .map((stretch) => `M${stretch.map((i) => at(x[i], y[i])).join("L")}h0`)
    .join("");
  // A line of no length with round caps is a dot, so all of a series' dots are one element.
  const dots = series.points ? lines.flat().map((i) => `M${at(x[i], y[i])}h0`) : [];
  return (
    <g class="series" style={{ color: colorOf(series.color) }}>
      {spans.length > 0 &&
        (series.points ? (
          <path class="whisker" d={spans.flat().map(whisker).join("")} />
        ) : (
          <path class="band" d={spans.map(band).join("")} />
        ))}
      {series.line !== "none" && <path class={`line ${series.line}`} d={line} />}
      {series.points && <path class="dots" d={dots.join("")} />}
    </g>
  );
}

const SHAPES: Record<Marker["kind"], string> = {
  seed: "M0,0h0",
  best: "M-7,0a7,7 0 1 0 14,0a7,7 0 1 0 -14,0",
  diverged: "M-3,-3L3,3M-3,3L3,-3",
  "off-scale": "M0,-3.5L3.5,3H-3.5Z",
};

export function markerPlace(layout: Layout, marker: Marker): [number, number] {
  return [layout.x.at(marker.x), marker.y === null ? layout.edge(marker) : layout.y.at(marker.y)];
}

export function Markers({ chart, layout }: Props) {
  const drawn = (m: Marker) => plottable(chart.x, m.x) && (m.y === null || plottable(chart.y, m.y));
  return (
    <g>
      {chart.markers.filter(drawn).map((marker) => (
        <path
          class={`marker ${marker.kind}`}
          d={SHAPES[marker.kind]}
          transform={`translate(${markerPlace(layout, marker)})`}
          style={{ color: colorOf(marker.color) }}
        />
      ))}
    </g>
  );
}
