// Every chart of the page: Python's findings and the live curves alike.
import { useMemo, useRef, useState } from "preact/hooks";
import { short } from "../format";
import { DataTable } from "../parts/DataTable";
import { useWidth } from "../parts/hooks";
import { attempt } from "../state/notices";
import { saveChart } from "./image";
import { colorOf, type Drawable, type Layout, labelPlace, layOut, SWATCH } from "./layout";
import { Markers, markerPlace, SeriesMarks } from "./marks";
import "./chart.css";

const REACH = 24;

interface Reading {
  text: string;
  x: number;
  y: number;
}

/** `empty` is said in place of the data, where there is none. */
export function Chart({ chart, empty = "" }: { chart: Drawable; empty?: string }) {
  const [frame, width] = useWidth<HTMLDivElement>();
  const svg = useRef<SVGSVGElement>(null);
  const [asTable, setAsTable] = useState(false);
  const [reading, setReading] = useState<Reading>();
  const layout = useMemo(() => layOut(chart, width), [chart, width]);
  const plot = useMemo(() => <Plot {...{ chart, layout, empty }} />, [chart, layout, empty]);
  const { id, title, caption, table } = chart;
  const save = (type: string) => () =>
    attempt("save the chart", () => svg.current && saveChart(svg.current, title, `${id}.${type}`));
  const point = (event: PointerEvent) =>
    setReading(nearest(chart, layout, event.offsetX, event.offsetY));
  return (
    <figure class="chart" data-chart={id}>
      <figcaption>{title}</figcaption>
      <div class="plot" ref={frame}>
        <svg
          ref={svg}
          width={width}
          height={layout.height}
          role="img"
          aria-label={`Chart: ${title}. Its numbers are in the table that follows.`}
          onPointerMove={point}
          onPointerLeave={() => setReading(undefined)}
        >
          {width > 0 && plot}
        </svg>
        {reading && (
          <span
            class="reading"
            style={{
              left: `${reading.x}px`,
              top: `${reading.y}px`,
              translate: `${(-100 * reading.x) / width}% -135%`,
            }}
          >
            {reading.text}
          </span>
        )}
      </div>
      {chart.series.length > 0 && (
        <div class="below">
          <p class="muted">{caption}</p>
          <span class="tools">
            <button
              type="button"
              aria-label={`Table of ${title}`}
              aria-expanded={asTable}
              onClick={() => setAsTable(!asTable)}
            >
              Table
            </button>
            <button type="button" aria-label={`SVG of ${title}`} onClick={save("svg")}>
              SVG
            </button>
            <button type="button" aria-label={`PNG of ${title}`} onClick={save("png")}>
              PNG
            </button>
          </span>
        </div>
      )}
      {asTable && <DataTable table={typeof table === "function" ? table() : table} untitled />}
    </figure>
  );
}

function Plot({ chart, layout, empty }: { chart: Drawable; layout: Layout; empty: string }) {
  const { left, right, top, bottom, x, y } = layout;
  const [across, down] = [
    (at: number) => `M${left},${at}H${right}`,
    (at: number) => `M${at},${top}V${bottom}`,
  ];
  const grid =
    chart.kind === "intervals"
      ? x.ticks.map(({ value }) => down(x.at(value)))
      : y.ticks.map(({ value }) => across(y.at(value)));
  const tickMarks = x.ticks.map(({ value }) => `M${x.at(value)},${bottom}v4`);
  const [middle, centre] = [(top + bottom) / 2, (left + right) / 2];
  return (
    <>
      <path class="grid" d={grid.join("")} />
      <path class="axis" d={across(bottom) + tickMarks.join("")} />
      {chart.x.reference !== null && <path class="reference" d={down(x.at(chart.x.reference))} />}
      {chart.y.reference !== null && <path class="reference" d={across(y.at(chart.y.reference))} />}
      {x.ticks.map(({ value, label }) => (
        <text class="middle" x={labelPlace(label, x.at(value), layout)} y={bottom + 14}>
          {label}
        </text>
      ))}
      {y.ticks.map(({ value, label }) => (
        <text class="end" x={left - 8} y={y.at(value)}>
          {label}
        </text>
      ))}
      <text class="middle" x={labelPlace(chart.x.label, centre, layout)} y={bottom + 33}>
        {chart.x.label}
      </text>
      <text class="middle" transform={`translate(7,${middle}) rotate(-90)`}>
        {chart.y.label}
      </text>
      {layout.legend.map(({ series, label, x, y }) => (
        <g transform={`translate(${x},${y})`} style={{ color: colorOf(series.color) }}>
          {series.line === "none" ? (
            <path class="dots" d="M9,0h0" />
          ) : (
            <path class={`line key ${series.line}`} d="M2,0h12" />
          )}
          <text class="name" x={SWATCH}>
            {label}
          </text>
        </g>
      ))}
      <Markers {...{ chart, layout }} />
      {chart.series.map((series) => (
        <SeriesMarks {...{ chart, layout, series }} />
      ))}
      {!chart.series.length && (
        <text class="middle" x={centre} y={middle}>
          {empty}
        </text>
      )}
    </>
  );
}

function nearest(chart: Drawable, layout: Layout, atX: number, atY: number): Reading | undefined {
  let [best, distance]: [Reading | undefined, number] = [undefined, REACH];
  const consider = (x: number, y: number, text: () => string) => {
    const away = Math.hypot(x - atX, y - atY);
    if (away < distance) [best, distance] = [{ x, y, text: text() }, away];
  };
  const sideways = chart.kind === "intervals";
  for (const { name, x, y } of chart.series.toReversed()) {
    y.forEach((value, i) => {
      if (value === null) return;
      const text = () => `${name}: ${sideways ? "" : `${short(value)} at `}${short(x[i])}`;
      consider(layout.x.at(x[i]), layout.y.at(value), text);
    });
  }
  for (const marker of chart.markers) {
    const value = sideways ? `: ${short(marker.x)}` : "";
    consider(...markerPlace(layout, marker), () => marker.label + value);
  }
  return best;
}
