// What a script has printed and displayed, and why it failed.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Analysis } from "../../generated/page";
import { Chart } from "../chart/Chart";
import { Report } from "../findings/Findings";
import { DataTable } from "../parts/DataTable";
import { Contained } from "../parts/Lazy";
import { failure, output } from "./runner";

function Display({ analysis }: { analysis: Analysis }) {
  const { title, findings, charts, tables } = analysis;
  // A script's own chart or table bears the title itself, and is never folded away.
  const isBare = !findings.length && charts.length + tables.length === 1;
  return (
    <div class="stack">
      <Contained>
        {!isBare && title && <h3>{title}</h3>}
        {!isBare && <Report analysis={analysis} />}
        {isBare && (charts.length ? <Chart chart={charts[0]} /> : <DataTable table={tables[0]} />)}
      </Contained>
    </div>
  );
}

/** Long text scrolls in its own box, which follows the end unless the visitor has scrolled up. */
function Printed({ kind, text }: { kind: string; text: string }) {
  const [box, following] = [useRef<HTMLPreElement>(null), useRef(true)];
  useLayoutEffect(() => {
    if (box.current && following.current) box.current.scrollTop = box.current.scrollHeight;
  }, [text]);
  const onScroll = ({ currentTarget: pre }: { currentTarget: HTMLElement }) => {
    following.current = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 40;
  };
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <pre ref={box} data-kind={kind} tabIndex={0} onScroll={onScroll}>
      {text}
    </pre>
  );
}

export function Output({ onLine }: { onLine(line: number): void }) {
  const [blocks, failed] = [output.value, failure.value];
  const line = failed?.line;
  if (!blocks.length && !failed) {
    return (
      <p class="empty">
        What the script prints or displays appears here. Its runs join the table under Runs.
      </p>
    );
  }
  return (
    <section class="script-output" aria-label="Output">
      {blocks.map((block, index) =>
        block.kind === "analysis" ? (
          <Display key={index} analysis={block.analysis} />
        ) : (
          <Printed key={index} {...block} />
        ),
      )}
      {failed && (
        <div class="script-failure" role="alert">
          <Printed kind="traceback" text={failed.text} />
          {line && (
            <button type="button" onClick={() => onLine(line)}>
              Go to line {line}
            </button>
          )}
        </div>
      )}
    </section>
  );
}
