// A drawing as MNIST would hold it: fitted into 20×20 pixels with its proportions kept, and then
// placed in 28×28 by its centre of mass.

export type Point = [x: number, y: number];
export type Stroke = Point[];

export const SIDE = 28;
const BOX = 20;
/** Of the finished image, so that a small drawing does not turn into a blot. */
const PEN_PIXELS = 2.6;

/** Light on dark, row by row. There must be a point. */
export function digitPixels(strokes: Stroke[]): Uint8Array {
  const points = strokes.flat();
  const [[left, right], [top, bottom]] = [0, 1].map((axis) =>
    [Math.min, Math.max].map((most) => points.map((p) => p[axis]).reduce((a, b) => most(a, b))),
  );
  const scale = (BOX - PEN_PIXELS) / (Math.max(right - left, bottom - top) || 1);
  const fit = ([x, y]: Point): Point => [
    SIDE / 2 + scale * (x - (left + right) / 2),
    SIDE / 2 + scale * (y - (top + bottom) / 2),
  ];
  return centred(inked(strokes.map((stroke) => stroke.map(fit))));
}

/** By distance, not on a canvas: browsers smooth edges differently, and some add noise to reads. */
function inked(strokes: Stroke[]): Uint8Array {
  const nearest = new Float64Array(SIDE * SIDE).fill(SIDE);
  for (const stroke of strokes) {
    stroke.forEach(([toX, toY], index) => {
      const [fromX, fromY] = stroke[index - 1] ?? stroke[0];
      const [dx, dy] = [toX - fromX, toY - fromY];
      for (let pixel = 0; pixel < nearest.length; pixel++) {
        const x = (pixel % SIDE) + 0.5 - fromX;
        const y = Math.floor(pixel / SIDE) + 0.5 - fromY;
        const along = Math.max(0, Math.min(1, (x * dx + y * dy) / (dx * dx + dy * dy) || 0));
        const distance = Math.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2);
        nearest[pixel] = Math.min(nearest[pixel], distance);
      }
    });
  }
  const cover = (distance: number) => Math.max(0, Math.min(1, PEN_PIXELS / 2 + 0.5 - distance));
  return Uint8Array.from(nearest, (distance) => Math.round(255 * cover(distance)));
}

/** MNIST moves a digit by whole pixels, until its centre of mass is nearest to pixel (14, 14). */
function centred(pixels: Uint8Array): Uint8Array {
  const mass = pixels.reduce((sum, value) => sum + value, 0);
  const shift = (place: (pixel: number) => number) =>
    Math.round(SIDE / 2 - pixels.reduce((sum, value, at) => sum + value * place(at), 0) / mass);
  const [right, down] = [shift((at) => at % SIDE), shift((at) => Math.floor(at / SIDE))];
  return pixels.map((_, at) => {
    const [x, y] = [(at % SIDE) - right, Math.floor(at / SIDE) - down];
    return x >= 0 && x < SIDE && y >= 0 && y < SIDE ? pixels[y * SIDE + x] : 0;
  });
}
