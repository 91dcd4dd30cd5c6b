// GLSL for the inner loops of the matrix products. The layouts are in programs.ts.

/** A product of blocks a and b, as its two terms. */
const PRODUCTS = {
  "a b": ["a.xxzz * b.xyxy", "a.yyww * b.zwzw"],
  "a b^T": ["a.xxzz * b.xzxz", "a.yyww * b.ywyw"],
  "a^T b": ["a.xxyy * b.xyxy", "a.zzww * b.zwzw"],
};
const UNROLLED = 4;

/** Term by term, as TensorFlow.js adds them to avoid a driver's fault (tensorflow/tfjs#1735). */
export function addProduct(form: keyof typeof PRODUCTS, a: string, b: string): string {
  return `{ vec4 a = ${a}, b = ${b}; sum += ${PRODUCTS[form].join("; sum += ")}; }`;
}

/**
 * BLOCK for the inner loops, since SwiftShader takes much longer over `texelFetch`. Places are
 * floats here, at a texel's centre: `row`, `column` and the loops' `k` all end in .5.
 */
export function sampled(tensor: string, row: string, column: string): string {
  return `texture(${tensor}, vec2(${column}, ${row}) * texelOf${tensor})`;
}

/** Declares what `sampled` uses. */
export function prepareSampling(...tensors: string[]): string {
  const sizes = tensors.map((each) => `texelOf${each} = 1.0 / vec2(textureSize(${each}, 0))`);
  return `float row = float(ROW) + 0.5, column = float(COLUMN) + 0.5; vec2 ${sizes.join()};`;
}

/** For Direct3D, ANGLE takes the derivatives out of `texture` only in a loop that has a break. */
function loop(condition: string, body: string): string {
  return `for (;;) { if (!(${condition})) break; ${body} }`;
}

/** Do `statement` for each k below `count`. */
export function overBlocks(count: string, statement: string): string {
  const turn = `${statement} k++;`;
  return `{
    float k = 0.5, end = float(${count});
    ${loop(`k + ${UNROLLED - 1}.0 < end`, turn.repeat(UNROLLED))}
    ${loop("k < end", turn)}
  }`;
}

/** Do `use` with each block of X, which is the k-th of its block row or column. */
export function overInputs(
  listed: boolean,
  line: "row" | "column",
  count: string,
  use: (block: string) => string,
): string {
  if (!listed) {
    return overBlocks(
      count,
      use(line === "row" ? sampled("X", line, "k") : sampled("X", "k", line)),
    );
  }
  // Masks and exact scalings in place of shifts, which SwiftShader does lane by lane.
  const useEntry = (a: string, b: string) => `{
    float k = dot(vec2(entries.${a + b} & 0xff0000), 1.0 / vec2(65536, 256)) + 0.5;
    ivec4 bytes = entries.${a + a + b + b} & ivec4(0xff, 0xff00, 0xff, 0xff00);
    ${use("vec4(bytes) * (1.0 / vec4(1, 256, 1, 256))")}
  }`;
  const turn = `
    ivec4 entries = ivec4(${sampled("X", line, "texel")});
    ${useEntry("x", "y")}
    ${useEntry("z", "w")}
    texel++;`;
  return `
    float texel = 0.5, entryCount = BLOCK(X, ${line.toUpperCase()}, textureSize(X, 0).x - 1).y;
    ${loop("2.0 * texel <= entryCount", turn)}`;
}
