// Examples, classes and counts.
import type { Example, Preview } from "../../generated/own";
import { whole } from "../format";
import { Scroll } from "../parts/Scroll";
import { Thumb } from "../parts/Thumb";
import { describe } from "./describe";

const POOLS = { train: "Train", validation: "Validation", test: "Test" };
const SHOWN_ROWS = 6;

export function PreviewView({ preview }: { preview: Preview }) {
  const { shape, classes, counts, examples, notes } = preview;
  const images = shape.length === 3;
  const pools = Object.keys(POOLS);
  return (
    <>
      <p class="own-summary">
        {describe(shape, classes.length)} {!images && "Each is standardised on the training split."}
      </p>
      {notes.length > 0 && (
        <ul class="own-notes">
          {notes.map((note) => (
            <li key={note}>{note}</li>
          ))}
        </ul>
      )}
      {!images && <Rows preview={preview} />}
      <Scroll label="Classes">
        <table>
          <thead>
            <tr>
              <th>Class</th>
              {images && <th>Examples</th>}
              {Object.values(POOLS).map((title) => (
                <th key={title} class="own-number">
                  {title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {classes.map((name, label) => (
              <tr key={name}>
                <th scope="row">{name}</th>
                {images && (
                  <td>
                    <Pictures
                      examples={examples.filter((each) => each.label === label)}
                      shape={shape}
                      name={name}
                    />
                  </td>
                )}
                {pools.map((pool) => (
                  <td key={pool} class="own-number">
                    {whole(counts[pool][label])}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
          <tfoot>
            <tr>
              <th scope="row" colSpan={images ? 2 : 1}>
                All
              </th>
              {pools.map((pool) => (
                <td key={pool} class="own-number">
                  {whole(counts[pool].reduce((a, b) => a + b))}
                </td>
              ))}
            </tr>
          </tfoot>
        </table>
      </Scroll>
    </>
  );
}

function Pictures({
  examples,
  shape,
  name,
}: {
  examples: Example[];
  shape: number[];
  name: string;
}) {
  return (
    <div class="own-pictures">
      {examples.map(({ pixels }, index) => (
        <Thumb
          key={index}
          features={pixels as unknown as Uint8Array}
          shape={shape}
          index={0}
          label={name}
        />
      ))}
    </div>
  );
}

function Rows({ preview: { examples, features, classes, shape } }: { preview: Preview }) {
  const more = shape[0] - features.length;
  return (
    <Scroll label="Examples">
      <table>
        <thead>
          <tr>
            <th>Label</th>
            {features.map((name, index) => (
              <th key={index} class="own-number">
                {name}
              </th>
            ))}
            {more > 0 && <th>and {whole(more)} more</th>}
          </tr>
        </thead>
        <tbody>
          {examples.slice(0, SHOWN_ROWS).map(({ label, values }, row) => (
            <tr key={row}>
              <th scope="row">{classes[label]}</th>
              {values.map((value, index) => (
                <td key={index} class="own-number">
                  {Number(value.toPrecision(7))}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroll>
  );
}
