// Moving matrices between tight rows and a GPU's padded ones.
type Values = Float32Array | Uint8Array;

/** Copy the first `width` values of each of `rows` rows, between two row strides. */
export function copyRows(
  [target, targetStride]: [Values, number],
  [source, sourceStride]: [Values, number],
  rows: number,
  width: number,
): void {
  for (let row = 0; row < rows; row++) {
    const start = row * sourceStride;
    target.set(source.subarray(start, start + width), row * targetStride);
  }
}

/** Copy the rows that `order` names, each of `width` values, to consecutive rows of `target`. */
export function gatherRows(
  [target, targetStride]: [Values, number],
  source: Values,
  order: Uint32Array,
  width: number,
): void {
  order.forEach((example, row) => {
    target.set(source.subarray(example * width, (example + 1) * width), row * targetStride);
  });
}

export function range(start: number, end: number): Uint32Array {
  return new Uint32Array(end - start).map((_, index) => start + index);
}
