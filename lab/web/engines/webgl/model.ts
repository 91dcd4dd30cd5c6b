// One network in TensorFlow.js's WebGL backend. The layouts are in programs.ts.
import { classesOf, dropBelow, type Layer, type Network } from "../../run/network";
import { sliceSteps } from "../../run/streams";
import type { Examples, Model, Steps } from "../engine";
import { copyRows, range } from "../rows";
import { keptLayers, spanEnd } from "../spans";
import { denseBatch, even, listedBatch, type Values } from "./batches";
import * as programs from "./programs";
import type { Matrix, Tensors, Uniforms } from "./tensors";

const STEPS_PER_READ = 512;
const EVALUATION_ROWS = 512;

interface Batch {
  batch: Matrix;
  /** The same examples, as the stem's update reads them. */
  byInput: Matrix;
}

interface Span {
  layer: number;
  input: Matrix;
  output: Matrix;
  uniforms: Uniforms;
}

const halves = (word: number) => [word >>> 16, word & 0xffff];
const layerShape = ({ inputs, outputs }: Layer) => [even(outputs), even(inputs) + 2] as const;

export class WebGlModel implements Model {
  private readonly state: Record<"weights" | "momentum" | "saved", Matrix[]>;
  /** Released when the step that made them ends. */
  private readonly scratch: Matrix[] = [];

  constructor(
    private readonly tensors: Tensors,
    private readonly network: Network,
    private readonly disposed: () => void,
  ) {
    for (const layer of network.layers) {
      if (Math.max(...layerShape(layer)) > tensors.maxSide) {
        const limit = `this GPU's textures hold at most ${tensors.maxSide - 2} values a side`;
        throw new Error(`a layer of ${layer.inputs} by ${layer.outputs} does not fit: ${limit}`);
      }
    }
    this.state = { weights: [], momentum: [], saved: [] };
  }

  get bytes(): number {
    const held = new Set(Object.values(this.state).flat());
    return [...held].reduce((sum, { shape }) => sum + 4 * shape[0] * shape[1], 0);
  }

  dispose(): void {
    for (const matrices of Object.values(this.state)) this.tensors.release(...matrices.splice(0));
    this.disposed();
  }

  async setWeights(weights: Float32Array): Promise<void> {
    this.network.layers.forEach((layer, index) => {
      const { inputs, outputs, offset } = layer;
      const [rows, columns] = layerShape(layer);
      const packed = new Float32Array(rows * columns);
      const bias = weights.subarray(offset + inputs * outputs);
      copyRows([packed, columns], [weights.subarray(offset), inputs], outputs, inputs);
      copyRows([packed.subarray(columns - 2), columns], [bias, 1], outputs, 1);
      this.replace("weights", index, this.tensors.matrix(rows, columns, packed));
      this.replace("momentum", index, this.tensors.matrix(rows, columns));
    });
  }

  weights = () => this.tensors.checked(() => this.unpack(this.state.weights));
  momentum = () => this.tensors.checked(() => this.unpack(this.state.momentum));
  save = async () => this.share("weights", "saved");
  restore = async () => this.share("saved", "weights");

  train(examples: Examples, steps: Steps): Promise<Float32Array> {
    const { tensors, network } = this;
    const losses = new Float32Array(steps.dropoutSeeds.length);
    return tensors.checked(() => {
      for (let start = 0; start < losses.length; start += STEPS_PER_READ) {
        const count = Math.min(STEPS_PER_READ, losses.length - start);
        let list = tensors.matrix(2, STEPS_PER_READ);
        try {
          for (let slot = 0; slot < count; slot++) {
            const step = sliceSteps(steps, start + slot, start + slot + 1, network.batchSize);
            const before = list;
            list = this.tidy(() => tensors.retain(this.step(examples, step, before, slot)));
            tensors.release(before);
          }
          losses.set(tensors.read(list).subarray(0, count), start);
        } finally {
          tensors.release(list);
        }
      }
      return losses;
    });
  }

  logits(examples: Examples, start: number, end: number, gains: Float32Array) {
    const classes = classesOf(this.network);
    const logits = new Float32Array((end - start) * classes);
    return this.tensors.checked(() => {
      for (let first = start; first < end; first += EVALUATION_ROWS) {
        const order = range(first, Math.min(end, first + EVALUATION_ROWS));
        const rows = this.tidy(() => {
          // Few distinct heights, because TensorFlow.js keeps a texture of each shape for reuse.
          const height = Math.max(2, 2 ** Math.ceil(Math.log2(order.length)));
          const { batch } = this.batch(examples, order, height, false);
          const spans = this.forward(batch, order.length, gains);
          return this.tensors.read(spans[spans.length - 1].output);
        });
        const target = logits.subarray((first - start) * classes);
        copyRows([target, classes], [rows, even(classes)], order.length, classes);
      }
      return logits;
    });
  }

  finite(): Promise<boolean> {
    const inspect = (weights: Matrix) => {
      const [rows, columns] = weights.shape;
      return this.run(programs.INSPECT, [rows, 2], [weights], { depth: columns / 2 - 1 });
    };
    const clean = (counts: Matrix) => this.tensors.read(counts).every((count) => count === 0);
    return this.tensors.checked(() =>
      this.tidy(() => this.state.weights.map(inspect).every(clean)),
    );
  }

  /** One training step. Gives the list of losses, with its own added. */
  private step(examples: Examples, step: Steps, losses: Matrix, slot: number): Matrix {
    const { network, state, tensors } = this;
    const rows = step.order.length;
    const { batch, byInput } = this.batch(examples, step.order, even(rows), true);
    const spans = this.forward(batch, rows, step.gains, step.dropoutSeeds[0]);
    const logits = spans[spans.length - 1].output;
    const head = {
      rows,
      slot,
      classes: classesOf(network),
      labelColumn: batch.shape[1] / 2 - 1,
      squared: network.loss === "squared-error",
      headRelu: network.headRelu,
    };
    const summary = this.run(programs.SUMMARIZE, [even(rows), 4], [logits, batch], head);
    let delta = this.run(programs.HEAD_DELTA, logits.shape, [logits, batch, summary], head);
    for (const { layer, input, uniforms } of spans.reverse()) {
      const [own, weights, momentum] = [delta, state.weights[layer], state.momentum[layer]];
      if (layer) delta = this.run(programs.BACKWARD, input.shape, [own, weights, input], uniforms);
      const inputs = [momentum, own, layer ? input : byInput];
      const program = programs.ACCELERATE[this.formOf(layer)];
      const velocity = tensors.run(program, weights.shape, inputs, uniforms);
      this.replace("momentum", layer, velocity);
      this.descend(layer, network.layers[layer].lr);
    }
    keptLayers(step.gains).forEach((kept, layer) => {
      if (!kept && network.shrinkage) this.descend(layer, 0);
    });
    return this.run(programs.RECORD_LOSS, losses.shape, [losses, summary], head);
  }

  private descend(layer: number, lr: number): void {
    const inputs = [this.state.weights[layer], this.state.momentum[layer]];
    const uniforms = { lr, shrink: 1 - this.network.shrinkage };
    const weights = this.tensors.run(programs.DESCEND, inputs[0].shape, inputs, uniforms);
    this.replace("weights", layer, weights);
  }

  /** With a seed, units are dropped. */
  private forward(batch: Matrix, rows: number, gains: Float32Array, seed?: number): Span[] {
    const { network } = this;
    const { layers } = network;
    const [kept, head] = [keptLayers(gains), layers.length - 1];
    const dropout = seed === undefined ? 0 : network.unitDropout;
    const starts = [0];
    for (const { outputs } of layers) starts.push(starts[starts.length - 1] + outputs);
    const spans: Span[] = [];
    for (let layer = 0, input = batch; layer <= head; layer = spanEnd(kept, layer) + 1) {
      const through = spanEnd(kept, layer);
      const [live, hidden] = [layers[through].outputs, layer < head ? through - layer + 1 : 0];
      const bypass = network.residual && layer > 0 && layer < head;
      const fourStarts = (first: number) => [0, 1, 2, 3].map((i) => starts[layer + first + i] ?? 0);
      const uniforms = {
        rows,
        live,
        bypass,
        depth: even(layers[layer].inputs) / 2,
        liveBlocks: even(live) / 2,
        activate: layer < head || network.headRelu,
        inputScale: layer ? 1 : network.inputScale,
        gain: bypass ? gains[layer - 1] : 1,
        scale: (network.activationGain / (1 - dropout)) ** hidden,
        momentum: network.momentum,
        drops: dropout ? hidden : 0,
        units: starts[head],
        seed: halves(seed ?? 0),
        dropBelow: halves(dropBelow(network)),
        startsA: fourStarts(0),
        startsB: fourStarts(4),
        startsC: fourStarts(8),
      };
      const inputs = [input, this.state.weights[layer]];
      const program = programs.FORWARD[this.formOf(layer)];
      const output = this.run(program, [batch.shape[0], even(live)], inputs, uniforms);
      spans.push({ layer, input, output, uniforms });
      input = output;
    }
    return spans;
  }

  private batch(examples: Examples, order: Uint32Array, height: number, training: boolean): Batch {
    const { inputs } = this.network.layers[0];
    const [byExample, byInput] =
      this.formOf(0) === "listed"
        ? listedBatch(examples, order, inputs, height, training)
        : [denseBatch(examples, order, inputs, height)];
    const send = ({ rows, columns, values }: Values) => {
      const matrix = this.tensors.matrix(rows, columns, values);
      this.scratch.push(matrix);
      return matrix;
    };
    const batch = send(byExample);
    return { batch, byInput: byInput ? send(byInput) : batch };
  }

  /** Of a layer's input. */
  private formOf(layer: number): "dense" | "listed" {
    return layer === 0 && this.network.dtype === "uint8" ? "listed" : "dense";
  }

  private run(...call: Parameters<Tensors["run"]>): Matrix {
    const output = this.tensors.run(...call);
    this.scratch.push(output);
    return output;
  }

  private tidy<T>(work: () => T): T {
    try {
      return work();
    } finally {
      this.tensors.release(...this.scratch.splice(0));
      // Short submissions keep the system's GPU watchdog content.
      this.tensors.flush();
    }
  }

  private replace(name: keyof typeof this.state, layer: number, matrix: Matrix): void {
    const before = this.state[name][layer];
    this.state[name][layer] = matrix;
    if (before) this.tensors.release(before);
  }

  /** A matrix never changes, so a copy is one more reference. */
  private share(from: keyof typeof this.state, to: keyof typeof this.state): void {
    this.state[from].forEach((matrix, layer) => {
      this.replace(to, layer, this.tensors.retain(matrix));
    });
  }

  private unpack(matrices: Matrix[]): Float32Array {
    const vector = new Float32Array(this.network.parameters);
    this.network.layers.forEach(({ inputs, outputs, offset }, index) => {
      const [packed, columns] = [this.tensors.read(matrices[index]), matrices[index].shape[1]];
      const bias = vector.subarray(offset + inputs * outputs);
      copyRows([vector.subarray(offset), inputs], [packed, columns], outputs, inputs);
      copyRows([bias, 1], [packed.subarray(columns - 2), columns], outputs, 1);
    });
    return vector;
  }
}
