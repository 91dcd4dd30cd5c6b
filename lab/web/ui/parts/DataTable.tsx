import type { Table } from "../../generated/page";
import { usePages } from "./Pager";
import { Scroll } from "./Scroll";

const PAGE_ROWS = 40;

/** `untitled`: the title is there only for screen readers. */
export function DataTable({ table, untitled = false }: { table: Table; untitled?: boolean }) {
  const [rows, pager] = usePages(table.rows, PAGE_ROWS, "rows");
  return (
    <div class="data-table" data-table={table.id}>
      {!untitled && <p aria-hidden="true">{table.title}</p>}
      <Scroll label={table.title}>
        <table class="numbers" aria-label={table.title}>
          <thead>
            <tr>
              {table.columns.map((column) => (
                <th scope="col">{column}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(([name, ...cells]) => (
              <tr>
                <th scope="row">{name}</th>
                {cells.map((cell) => (
                  <td>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroll>
      {pager}
    </div>
  );
}
