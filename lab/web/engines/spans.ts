// A span is a kept layer and the dropped branches that follow it. A dropped branch only crops and
// rescales, so on a GPU the kept layer writes the span's last activation, and the rest cost nothing.

/** Per layer, whether it runs in a step with these branch gains. */
export function keptLayers(gains: Float32Array): boolean[] {
  return [true, ...Array.from(gains, (gain) => gain !== 0), true];
}

/** The last layer of the span that starts at a kept layer. */
export function spanEnd(kept: boolean[], layer: number): number {
  let through = layer;
  while (kept[through + 1] === false) through++;
  return through;
}
