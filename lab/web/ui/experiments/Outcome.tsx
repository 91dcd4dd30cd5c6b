import type { Analysis } from "../../generated/page";
import { Chart } from "../chart/Chart";
import { DataTable } from "../parts/DataTable";
import "./experiments.css";

/** The charts come first, so that they stay put while the sentences change. */
export function Outcome({ analysis, command }: { analysis: Analysis; command: string }) {
  return (
    <div class="stack">
      {analysis.charts.length > 0 && (
        <div class="charts">
          {analysis.charts.map((chart) => (
            <Chart key={chart.id} chart={chart} />
          ))}
        </div>
      )}
      <ul class="conclusions">
        {analysis.findings.map(({ arm, text }) => (
          // One about no arm says what was left out, and why.
          <li class={arm ? "" : "notice"}>{text}</li>
        ))}
      </ul>
      {analysis.tables.map((table) => (
        <DataTable key={table.id} table={table} />
      ))}
      <p class="muted small">
        The same from the command line:{" "}
        <code class="command">
          {command.split(/ (?=--)/).map((part) => (
            <>
              <span>{part}</span>{" "}
            </>
          ))}
        </code>
      </p>
    </div>
  );
}
