// The WebGL engine's TensorFlow.js programs, fused as the WGSL kernels are. Sizes are uniforms, so
// each program is compiled once for all networks.
//
// Every tensor is a matrix with even sides, packed as TensorFlow.js packs them: a texel is a 2 x 2
// block, row by row. Padding is zero.
//   weights, momentum     [output][input], and one more block column, whose first column is b
//   activations, deltas   [example][unit]
//   a batch               [example][input], and one more block column: the label
//
// Texture reads are what these programs wait for, and most pixels are zero. So a batch of bytes
// comes as *lists*: a row of texels holds the blocks of one block row or column that are not zero,
// two to a texel. An entry is two whole numbers, each a row of the block and a byte of its place.
// The list's length follows the label, in the last texel.
import type { GPGPUProgram } from "@tensorflow/tfjs-backend-webgl/dist/gpgpu_math";
import { LIMITS, STREAMS } from "../../generated/core";
import { addProduct, overBlocks, overInputs, prepareSampling, sampled } from "./products";

export type Program = Omit<GPGPUProgram, "outputShape">;

function program(tensors: string[], uniforms: Record<string, string>, code: string): Program {
  return {
    variableNames: tensors,
    customUniforms: Object.entries(uniforms).flatMap(([type, names]) =>
      names.split(" ").map((name) => ({ name, type: type as "int" })),
    ),
    packedInputs: true,
    packedOutput: true,
    enableShapeUniforms: true,
    userCode: `
      #define BLOCK(tensor, row, column) texelFetch(tensor, ivec2(column, row), 0)
      #define ROW int(gl_FragCoord.y)
      #define COLUMN int(gl_FragCoord.x)
      ${code}`,
  };
}

function denseAndListed(make: (listed: boolean) => Program) {
  return { dense: make(false), listed: make(true) };
}

/** activate(bypass + gain * (X W^T + b)), carried through the span's dropped branches. */
export const FORWARD = denseAndListed((listed) =>
  program(
    ["X", "W"],
    {
      int: "depth rows live bypass activate units drops",
      float: "inputScale gain scale",
      ivec2: "seed dropBelow", // as 16-bit halves: TensorFlow.js has no unsigned uniforms
      ivec4: "startsA startsB startsC", // of the span's layers, among one example's draws
    },
    `
  uint whole(ivec2 halves) { return uint(halves.x) << 16 | uint(halves.y); }

  // The outputs of mulberry32 that follow the first \`index\`.
  uvec4 draws(uvec4 index) {
    uvec4 t = whole(seed) + (index + 1u) * ${STREAMS.increment}u;
    t = (t ^ (t >> 15)) * (t | 1u);
    t ^= t + (t ^ (t >> 7)) * (t | 61u);
    return t ^ (t >> 14);
  }

  void main() {
    ${prepareSampling("X", "W")}
    vec4 sum = vec4(0.0);
    ${overInputs(listed, "row", "depth", (x) => addProduct("a b^T", x, sampled("W", "column", "k")))}
    vec4 z = inputScale * sum + BLOCK(W, COLUMN, depth).xzxz;
    if (bypass != 0) z = BLOCK(X, ROW, COLUMN) + gain * z;

    // Masks on the bits, because \`max\` and float comparisons may turn a NaN into zero.
    ivec4 example = 2 * ROW + ivec4(0, 0, 1, 1);
    ivec4 unit = 2 * COLUMN + ivec4(0, 1, 0, 1);
    uvec4 bits = floatBitsToUint(scale * z);
    bits *= uvec4(lessThan(example, ivec4(rows))) * uvec4(lessThan(unit, ivec4(live)));
    if (activate != 0) bits *= uvec4(greaterThan(bits - 0x80000000u, uvec4(0x7f800000u)));
    for (int i = 0; i < min(drops, ${LIMITS.branches + 1}); i++) {
      int start = (i < 4 ? startsA : i < 8 ? startsB : startsC)[i % 4];
      uvec4 drawn = draws(uvec4(example * units + start + unit));
      bits *= uvec4(greaterThanEqual(drawn, uvec4(whole(dropBelow))));
    }
    setOutput(uintBitsToFloat(bits));
  }`,
  ),
);

/** Per example: its loss and, for cross-entropy, the largest logit and the sum of the odds. */
export const SUMMARIZE = program(
  ["Z", "X"],
  { int: "classes labelColumn squared" },
  `
  float logit(int r, int c) { return BLOCK(Z, ROW, c / 2)[2 * r + c % 2]; }

  vec3 summary(int r) {
    int label = int(BLOCK(X, ROW, labelColumn)[2 * r]);
    float total = 0.0;
    if (squared != 0) {
      for (int c = 0; c < classes; c++) {
        float error = logit(r, c) - float(c == label);
        total += error * error;
      }
      return vec3(total / float(classes), 0.0, 1.0);
    }
    float largest = logit(r, 0);
    for (int c = 1; c < classes; c++) largest = max(largest, logit(r, c));
    for (int c = 0; c < classes; c++) total += exp(logit(r, c) - largest);
    // A driver's \`log\` may give a number for a NaN, so a NaN goes round it.
    float logTotal = (floatBitsToUint(total) & 0x7f800000u) == 0x7f800000u ? total : log(total);
    return vec3(logTotal + (largest - logit(r, label)), largest, total);
  }

  void main() {
    vec3 first = summary(0);
    vec3 second = summary(1);
    setOutput(COLUMN == 0 ? vec4(first.x, 0.0, second.x, 0.0) : vec4(first.yz, second.yz));
  }`,
);

/** The list of losses L, with this step's mean written into its slot. */
export const RECORD_LOSS = program(
  ["L", "S"],
  { int: "slot rows" },
  `
  void main() {
    vec4 losses = BLOCK(L, 0, COLUMN);
    if (COLUMN == slot / 2) {
      float total = 0.0;
      for (int r = 0; r < rows; r++) total += BLOCK(S, r / 2, 0)[r % 2 * 2];
      if (slot % 2 == 0) losses.x = total / float(rows);
      else losses.y = total / float(rows);
    }
    setOutput(losses);
  }`,
);

export const HEAD_DELTA = program(
  ["Z", "X", "S"],
  { int: "classes labelColumn squared rows headRelu" },
  `
  void main() {
    vec4 z = BLOCK(Z, ROW, COLUMN);
    vec4 summary = BLOCK(S, ROW, 1);
    ivec4 unit = 2 * COLUMN + ivec4(0, 1, 0, 1);
    vec4 target = vec4(equal(unit, ivec4(BLOCK(X, ROW, labelColumn).xxzz)));
    vec4 gradient = exp(z - summary.xxzz) / summary.yyww - target;
    if (squared != 0) gradient = 2.0 * (z - target) / float(classes);
    gradient = mix(vec4(0.0), gradient / float(rows), lessThan(unit, ivec4(classes)));
    if (headRelu != 0) gradient = mix(vec4(0.0), gradient, greaterThan(z, vec4(0.0)));
    setOutput(mix(vec4(0.0), gradient, lessThan(2 * ROW + ivec4(0, 0, 1, 1), ivec4(rows))));
  }`,
);

/** [X > 0] * scale * (gain * D W + bypassed D): the delta of the span before. */
export const BACKWARD = program(
  ["D", "W", "X"],
  { int: "liveBlocks bypass", float: "gain scale" },
  `
  void main() {
    ${prepareSampling("D", "W")}
    vec4 sum = vec4(0.0);
    ${overBlocks("liveBlocks", addProduct("a b", sampled("D", "row", "k"), sampled("W", "k", "column")))}
    vec4 gradient = gain * sum;
    if (bypass != 0 && COLUMN < liveBlocks) gradient += BLOCK(D, ROW, COLUMN);
    bvec4 open = greaterThan(BLOCK(X, ROW, COLUMN), vec4(0.0));
    setOutput(mix(vec4(0.0), scale * gradient, open));
  }`,
);

/** momentum * V + scale * gain * D^T X. The gradient is never stored. */
export const ACCELERATE = denseAndListed((listed) =>
  program(
    ["V", "D", "X"],
    { int: "depth rows liveBlocks", float: "momentum inputScale gain scale" },
    `
  void main() {
    ${prepareSampling("D", "X")}
    vec4 sum = vec4(0.0);
    int blocks = (rows + 1) / 2;
    if (ROW < liveBlocks && COLUMN < depth) {
      ${overInputs(listed, "column", "blocks", (x) => addProduct("a^T b", sampled("D", "k", "row"), x))}
      sum *= inputScale;
    } else if (ROW < liveBlocks) {
      ${overBlocks("blocks", addProduct("a^T b", sampled("D", "k", "row"), "vec4(1, 0, 1, 0)"))}
    }
    setOutput(momentum * BLOCK(V, ROW, COLUMN) + scale * gain * sum);
  }`,
  ),
);

export const DESCEND = program(
  ["W", "V"],
  { float: "lr shrink" },
  "void main() { setOutput((BLOCK(W, ROW, COLUMN) - lr * BLOCK(V, ROW, COLUMN)) * shrink); }",
);

/** Per block of a matrix's rows, how many values are not finite. Tested on the bits. */
export const INSPECT = program(
  ["W"],
  { int: "depth" },
  `
  void main() {
    const uvec4 EXPONENT = uvec4(0x7f800000u);
    vec4 count = vec4(0.0);
    for (int k = 0; k <= depth; k++) {
      count += vec4(equal(floatBitsToUint(BLOCK(W, ROW, k)) & EXPONENT, EXPONENT));
    }
    setOutput(count);
  }`,
);
