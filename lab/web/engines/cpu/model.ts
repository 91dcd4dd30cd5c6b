// A network on the CPU: which kernels run in which order.
import { STREAMS } from "../../generated/core";
import { BLOCK, FIELD, NEGLIGIBLE } from "../../generated/cpu";
import { branchesOf, classesOf, dropBelow, type Network } from "../../run/network";
import { exampleLoss } from "../../run/scores";
import type { Examples, Model, Steps } from "../engine";
import { copyTiles, type Layout, type PlacedLayer } from "./layout";
import type { Leader } from "./team";

const UPDATES_PER_FLUSH = 64;

export class CpuModel implements Model {
  private readonly floats: Float32Array;
  private readonly ints: Int32Array;
  private readonly staging: Uint8Array | Float32Array;
  private readonly head: PlacedLayer;
  private readonly row: Float32Array;
  private readonly gradient: Float64Array;
  /** Per layer, so that when a flush comes does not depend on how steps are handed over. */
  private readonly updates: number[];
  private saved?: Float32Array;

  constructor(
    private readonly network: Network,
    private readonly layout: Layout,
    private readonly team: Leader,
  ) {
    const { buffer } = team.memory;
    this.floats = new Float32Array(buffer);
    this.ints = new Int32Array(buffer);
    const Features = network.dtype === "uint8" ? Uint8Array : Float32Array;
    this.staging = new Features(buffer, layout.staging);
    this.head = layout.layers[layout.layers.length - 1];
    this.row = new Float32Array(classesOf(network));
    this.gradient = new Float64Array(classesOf(network));
    this.updates = layout.layers.map(() => 0);
    for (const layer of layout.layers) this.describe(layer);
  }

  get bytes(): number {
    return this.floats.byteLength + (this.saved?.byteLength ?? 0);
  }

  async setWeights(weights: Float32Array): Promise<void> {
    const { parameters, toMomentum, layers } = this.layout;
    this.floats.fill(0, parameters.start / 4, (parameters.end + toMomentum) / 4);
    this.updates.fill(0);
    copyTiles("in", layers, weights, this.floats);
  }

  async weights(): Promise<Float32Array> {
    return this.read(0);
  }

  async momentum(): Promise<Float32Array> {
    return this.read(this.layout.toMomentum);
  }

  async save(): Promise<void> {
    const { start, end } = this.layout.parameters;
    this.saved ??= new Float32Array((end - start) / 4);
    this.saved.set(this.floats.subarray(start / 4, end / 4));
  }

  async restore(): Promise<void> {
    if (!this.saved) throw new Error("no weights were saved");
    this.floats.set(this.saved, this.layout.parameters.start / 4);
  }

  async finite(): Promise<boolean> {
    const { parameters, cell } = this.layout;
    this.team.kernels.find_non_finite(parameters.start, parameters.end, cell);
    return this.ints.subarray(cell / 4, cell / 4 + 4).every((bits) => bits === 0);
  }

  async train(examples: Examples, steps: Steps): Promise<Float32Array> {
    const [batch, branches] = [this.network.batchSize, branchesOf(this.network)];
    return Float32Array.from(steps.dropoutSeeds, (seed, step) => {
      const order = steps.order.subarray(step * batch, (step + 1) * batch);
      const gains = steps.gains.subarray(step * branches);
      return this.team.timed(3 * this.forwardWork(order, gains), () => {
        this.forward(examples, order, gains, seed);
        const loss = this.headDeltas(examples, order);
        this.backward();
        return loss;
      });
    });
  }

  async logits(examples: Examples, start: number, end: number, gains: Float32Array) {
    const { capacity } = this.layout;
    const logits = new Float32Array((end - start) * this.row.length);
    for (let first = start; first < end; first += capacity) {
      const order = new Uint32Array(Math.min(capacity, end - first)).map((_, i) => first + i);
      this.team.timed(this.forwardWork(order, gains), () => this.forward(examples, order, gains));
      for (let i = 0; i < order.length; i++) {
        logits.set(this.logitsOf(i), (first - start + i) * this.row.length);
      }
    }
    return logits;
  }

  dispose(): void {
    this.team.end();
  }

  private read(shift: number): Float32Array {
    const vector = new Float32Array(this.network.parameters);
    copyTiles("out", this.layout.layers, vector, this.floats, shift);
    return vector;
  }

  /** The descriptor's fields that never change. */
  private describe(layer: PlacedLayer): void {
    const { network, layout, ints, floats } = this;
    const { before, after } = layer;
    const at = layer.descriptor / 4;
    const units = network.layers.reduce((sum, each) => sum + each.outputs, -classesOf(network));
    ints[at + FIELD.inputs] = before.values;
    ints[at + FIELD.inputMasks] = before.masks;
    ints[at + FIELD.inputDeltas] = before.deltas;
    ints[at + FIELD.outputs] = after.values;
    ints[at + FIELD.outputMasks] = after.masks;
    ints[at + FIELD.deltas] = after.deltas;
    ints[at + FIELD.weights] = layer.weights;
    ints[at + FIELD.biases] = layer.biases;
    ints[at + FIELD.toMomentum] = layout.toMomentum;
    ints[at + FIELD.inputCount] = layer.inputs;
    ints[at + FIELD.outputCount] = layer.outputs;
    ints[at + FIELD.capacity] = layout.capacity;
    ints[at + FIELD.residual] = network.residual && this.isBranch(layer) ? -1 : 0;
    ints[at + FIELD.dropoutStride] = Math.imul(units, STREAMS.increment);
    floats[at + FIELD.momentum] = network.momentum;
    floats[at + FIELD.minusLr] = -layer.lr;
    floats[at + FIELD.decay] = 1 - network.shrinkage;
  }

  private isBranch(layer: PlacedLayer): boolean {
    return layer !== this.layout.layers[0] && layer !== this.head;
  }

  private forwardWork(order: Uint32Array, gains: Float32Array): number {
    const kept = this.layout.layers.filter((layer, i) => !this.isBranch(layer) || gains[i - 1]);
    return kept.reduce((sum, { inputs, outputs }) => sum + order.length * inputs * outputs, 0);
  }

  /** Unit dropout applies only if there is a seed for it. */
  private forward(examples: Examples, order: Uint32Array, gains: Float32Array, seed?: number) {
    const { network, layout, ints, floats, team } = this;
    const dropout = seed === undefined ? 0 : network.unitDropout;
    const outputScale = network.activationGain / (1 - dropout);
    let [state, previousGain] = [(seed ?? 0) + STREAMS.increment, 1];
    layout.layers.forEach((layer, index) => {
      const at = layer.descriptor / 4;
      const gain = this.isBranch(layer) ? gains[index - 1] : 1;
      ints[at + FIELD.examples] = order.length;
      ints[at + FIELD.kept] = gain ? -1 : 0;
      ints[at + FIELD.dropoutThreshold] = dropout ? dropBelow(network) : 0;
      ints[at + FIELD.dropoutState] = state;
      floats[at + FIELD.gain] = gain || 1;
      floats[at + FIELD.outputScale] = outputScale;
      floats[at + FIELD.inputDeltaScale] = outputScale * previousGain;
      state += Math.imul(layer.outputs, STREAMS.increment);
      previousGain = gain || 1;
      if (index === 0) this.gather(layer, examples, order);
      team.run("forward", layer.descriptor, layer.after.blocks);
    });
  }

  private gather(stem: PlacedLayer, { features }: Examples, order: Uint32Array): void {
    const { layout, network, staging } = this;
    for (let i = 0; i < order.length; i++) {
      const from = order[i] * stem.inputs;
      staging.set(features.subarray(from, from + stem.inputs), i * stem.before.blocks * BLOCK);
    }
    this.floats[layout.cell / 4] = network.inputScale;
    const kernel = network.dtype === "uint8" ? "gather_bytes" : "gather_floats";
    this.team.kernels[kernel](stem.descriptor, layout.staging, layout.cell);
  }

  private logitsOf(example: number): Float32Array {
    const { row, floats, layout } = this;
    const [base, floor] = [this.head.after.values / 4, this.network.headRelu ? 0 : -Infinity];
    for (let c = 0; c < row.length; c++) {
      row[c] = Math.max(floats[base + layout.unit(example, c)], floor);
    }
    return row;
  }

  /** Writes the head's deltas, and gives the mean loss. */
  private headDeltas({ labels }: Examples, order: Uint32Array): number {
    const { network, gradient, floats, layout } = this;
    const base = this.head.after.deltas / 4;
    let total = 0;
    for (let i = 0; i < order.length; i++) {
      const logits = this.logitsOf(i);
      total += exampleLoss(network.loss, logits, labels[order[i]], gradient);
      for (let c = 0; c < logits.length; c++) {
        const off = (network.headRelu && logits[c] === 0) || Math.abs(gradient[c]) < NEGLIGIBLE;
        floats[base + layout.unit(i, c)] = off ? 0 : gradient[c] / order.length;
      }
    }
    return total / order.length;
  }

  private backward(): void {
    const { layers, toMomentum } = this.layout;
    const { kernels } = this.team;
    for (let index = layers.length - 1; index >= 0; index--) {
      const { descriptor, before, weights, end } = layers[index];
      this.team.run("backward", descriptor, before.blocks);
      if (this.ints[descriptor / 4 + FIELD.kept]) {
        kernels.update_biases(descriptor);
        if (++this.updates[index] % UPDATES_PER_FLUSH) continue;
        kernels.flush(weights + toMomentum, end + toMomentum);
        if (this.network.shrinkage) kernels.flush(weights, end);
      } else if (this.network.shrinkage) {
        kernels.shrink(descriptor, weights, end);
      }
    }
  }
}
