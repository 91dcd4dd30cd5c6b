// A batch of examples as the values of a matrix. The layouts are in programs.ts.
import type { Examples } from "../engine";
import { gatherRows } from "../rows";

export interface Values {
  rows: number;
  columns: number;
  values: Float32Array<ArrayBuffer>;
}

export const even = (values: number) => values + (values % 2);

function zeros(rows: number, blockColumns: number): Values {
  const columns = 2 * blockColumns + 2;
  return { rows, columns, values: new Float32Array(rows * columns) };
}

function labelled(batch: Values, labels: Uint16Array, order: Uint32Array): Values {
  order.forEach((example, row) => {
    batch.values[(row + 1) * batch.columns - 2] = labels[example];
  });
  return batch;
}

export function denseBatch(examples: Examples, order: Uint32Array, inputs: number, rows: number) {
  const batch = zeros(rows, even(inputs) / 2);
  gatherRows([batch.values, batch.columns], examples.features, order, inputs);
  return labelled(batch, examples.labels, order);
}

/** For bytes: the blocks that are not zero, listed by example and, in training, by input too. */
export function listedBatch(
  { features, labels }: Examples,
  order: Uint32Array,
  inputs: number,
  rows: number,
  training: boolean,
): [byExample: Values, byInput?: Values] {
  const byExample = zeros(rows, Math.ceil(inputs / 4));
  const byInput = training ? zeros(even(inputs), Math.ceil(rows / 4)) : undefined;
  const rowOf = (example: number) => features.subarray(example * inputs, (example + 1) * inputs);
  const blank = new Uint8Array(inputs);
  for (let row = 0; row < order.length; row += 2) {
    const upper = rowOf(order[row]);
    const lower = row + 1 < order.length ? rowOf(order[row + 1]) : blank;
    for (let input = 0; input < inputs; input += 2) {
      const whole = input + 1 < inputs;
      const first = upper[input] | (whole ? upper[input + 1] << 8 : 0);
      const second = lower[input] | (whole ? lower[input + 1] << 8 : 0);
      if ((first | second) === 0) continue;
      append(byExample, row, input >> 1, first, second);
      if (byInput) append(byInput, input, row >> 1, first, second);
    }
  }
  return [labelled(byExample, labels, order), byInput];
}

function append(lists: Values, row: number, place: number, first: number, second: number): void {
  const { values, columns } = lists;
  const length = values[(row + 1) * columns - 1]++ | 0;
  const at = (row + (length & 1)) * columns + (length & ~1);
  values[at] = first | ((place & 255) << 16);
  values[at + 1] = second | ((place >> 8) << 16);
}
