// A spec as engines see it. The twin of depthlab/network.py.
import { type Manifest, RICH, type Spec } from "../generated/core";

export interface Layer {
  inputs: number;
  outputs: number;
  /** Where W starts in the weight vector. b follows it. */
  offset: number;
  /** The SD of normal initial values, in every parameterisation but `standard`. */
  scale: number;
  lr: number;
}

export interface Network {
  /** The stem, the branches, the head. */
  layers: Layer[];
  parameters: number;
  dtype: Manifest["dtype"];
  /** Multiplies the stored features. */
  inputScale: number;
  residual: boolean;
  /** Multiplies every hidden ReLU, a dropped branch's too. */
  activationGain: number;
  unitDropout: number;
  headRelu: boolean;
  loss: Spec["loss"];
  momentum: number;
  shrinkage: number;
  batchSize: number;
}

export interface DataShape {
  inputs: number;
  classes: number;
  dtype: Manifest["dtype"];
}

export function shapeOf({ shape, classes, dtype }: Manifest): DataShape {
  return { inputs: shape.reduce((a, b) => a * b), classes: classes.length, dtype };
}

export function networkOf(spec: Spec, data: DataShape): Network {
  const standard = spec.parameterization === "standard";
  const activitySquared = RICH.includes(spec.parameterization) ? Math.max(...spec.hidden) : 1;
  const widths = [data.inputs, ...spec.hidden, data.classes];
  let parameters = 0;
  const layers = widths.slice(1).map((outputs, index): Layer => {
    const [inputs, offset] = [widths[index], parameters];
    const q = (index === spec.hidden.length ? 1 : activitySquared) / inputs;
    parameters += outputs * (inputs + 1);
    const lr = standard ? spec.lr : spec.lr * q;
    return { inputs, outputs, offset, scale: Math.sqrt(q / activitySquared), lr };
  });
  return {
    layers,
    parameters,
    dtype: data.dtype,
    inputScale: data.dtype === "uint8" && !spec.raw_pixels ? 1 / 255 : 1,
    residual: spec.residual,
    activationGain: standard ? 1 : Math.SQRT2,
    unitDropout: spec.unit_dropout,
    headRelu: spec.head_relu,
    loss: spec.loss,
    momentum: spec.momentum,
    shrinkage: spec.shrinkage,
    batchSize: spec.batch_size,
  };
}

export function branchesOf(network: Network): number {
  return network.layers.length - 2;
}

export function classesOf(network: Network): number {
  return network.layers[network.layers.length - 1].outputs;
}

/** A unit is dropped where its 32-bit draw is below this. */
export function dropBelow({ unitDropout }: Network): number {
  return Math.min(Math.ceil(unitDropout * 2 ** 32), 2 ** 32 - 1);
}
