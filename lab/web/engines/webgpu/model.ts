// One network on a WebGPU device. Every method queues all of its work before it first waits, and
// waits for at most one read-back.
import { branchesOf, classesOf, type Network } from "../../run/network";
import { sliceSteps } from "../../run/streams";
import type { Examples, Model, Steps } from "../engine";
import { copyRows, gatherRows, range } from "../rows";
import { type Buffers, checkGrids, Dispatcher, RECORD_BYTES, spanRecords } from "./dispatch";
import type { Gpu } from "./gpu";
import { type Capacity, capacityOf, layerBytes, padded } from "./layout";

interface Source {
  features: GPUBuffer;
  /** If not, `features` is a window that each submission fills with the examples that it uses. */
  resident: boolean;
  dispatcher: Dispatcher;
}

export class WebGpuModel implements Model {
  private readonly owned: GPUBuffer[] = [];
  private readonly sources = new Map<Examples, Source>();
  private buffers!: Buffers;
  private stepGroup!: GPUBindGroup;

  private constructor(
    private readonly gpu: Gpu,
    private readonly network: Network,
    private readonly capacity: Capacity,
  ) {}

  static async create(gpu: Gpu, network: Network): Promise<Model> {
    const capacity = capacityOf(network, gpu.device.limits);
    checkGrids(gpu, network, capacity.rows);
    const model = new WebGpuModel(gpu, network, capacity);
    try {
      await gpu.checked(() => model.allocate());
      return model;
    } catch (error) {
      model.dispose();
      throw error;
    }
  }

  get bytes(): number {
    return this.owned.reduce((sum, buffer) => sum + buffer.size, 0);
  }

  dispose(): void {
    for (const buffer of this.owned.splice(0)) buffer.destroy();
    this.sources.clear();
  }

  setWeights(weights: Float32Array): Promise<void> {
    return this.gpu.checked(() => {
      this.network.layers.forEach((layer, index) => {
        const { inputs, outputs, offset } = layer;
        const [packed, bias] = [new Float32Array(layerBytes(layer) / 4), offset + inputs * outputs];
        copyRows([packed, padded(inputs)], [weights.subarray(offset), inputs], outputs, inputs);
        packed.set(weights.subarray(bias, bias + outputs), padded(inputs) * padded(outputs));
        this.gpu.device.queue.writeBuffer(this.buffers.weights[index], 0, packed);
      });
      this.gpu.submit((encoder) => {
        for (const buffer of this.buffers.momentum) encoder.clearBuffer(buffer);
      });
    });
  }

  weights = () => this.state(this.buffers.weights);
  momentum = () => this.state(this.buffers.momentum);
  save = () => this.copy(this.buffers.weights, this.buffers.saved);
  restore = () => this.copy(this.buffers.saved, this.buffers.weights);

  async train(examples: Examples, steps: Steps): Promise<Float32Array> {
    const { batchSize, shrinkage } = this.network;
    const [count, program] = [steps.dropoutSeeds.length, shrinkage ? "train_shrinking" : "train"];
    const losses = await this.gpu.read(4 * count, (target) => {
      for (let start = 0; start < count; start += this.capacity.steps) {
        const end = Math.min(count, start + this.capacity.steps);
        this.gpu.submit((encoder) => {
          this.encode(encoder, program, examples, sliceSteps(steps, start, end, batchSize));
          const [results] = this.buffers.results;
          encoder.copyBufferToBuffer(results, 0, target, 4 * start, 4 * (end - start));
        });
      }
    });
    return new Float32Array(losses);
  }

  async logits(examples: Examples, start: number, end: number, gains: Float32Array) {
    const classes = classesOf(this.network);
    const [rowBytes, head] = [4 * padded(classes), this.network.layers.length - 1];
    const rows = await this.gpu.read((end - start) * rowBytes, (target) => {
      for (let first = start; first < end; first += this.capacity.evaluationRows) {
        const order = range(first, Math.min(end, first + this.capacity.evaluationRows));
        const [from, to] = [this.buffers.activations[head], (first - start) * rowBytes];
        this.gpu.submit((encoder) => {
          const step = { order, gains, dropoutSeeds: Uint32Array.of(0) };
          this.encode(encoder, "logits", examples, step);
          encoder.copyBufferToBuffer(from, 0, target, to, order.length * rowBytes);
        });
      }
    });
    const logits = new Float32Array((end - start) * classes);
    copyRows([logits, classes], [new Float32Array(rows), padded(classes)], end - start, classes);
    return logits;
  }

  async finite(): Promise<boolean> {
    const [results] = this.buffers.results;
    const every = new Float32Array(branchesOf(this.network)).fill(1);
    const flag = await this.gpu.read(4, (target) =>
      this.gpu.submit((encoder) => {
        encoder.clearBuffer(results);
        const pass = encoder.beginComputePass();
        pass.setBindGroup(0, this.stepGroup, [0]);
        new Dispatcher(this.gpu, this.network, this.buffers).encode(pass, "inspect", every, 0);
        pass.end();
        encoder.copyBufferToBuffer(results, 0, target, 0, 4);
      }),
    );
    return new Uint32Array(flag)[0] === 0;
  }

  private allocate(): void {
    const { gpu, network, capacity } = this;
    const perLayer = () => network.layers.map((layer) => this.buffer(layerBytes(layer)));
    const perUnit = () =>
      network.layers.map((l) => this.buffer(4 * capacity.rows * padded(l.outputs)));
    const spans = spanRecords(gpu, network);
    this.buffers = {
      weights: perLayer(),
      momentum: perLayer(),
      saved: perLayer(),
      activations: perUnit(),
      deltas: perUnit(),
      picks: [this.buffer(8 * this.examplesPerSubmission)],
      results: [this.buffer(4 * capacity.steps)],
      steps: [this.buffer(capacity.steps * RECORD_BYTES, GPUBufferUsage.UNIFORM)],
      spans: [this.buffer(spans.byteLength, GPUBufferUsage.UNIFORM)],
    };
    gpu.device.queue.writeBuffer(this.buffers.spans[0], 0, spans);
    this.stepGroup = gpu.device.createBindGroup({
      layout: gpu.stepLayout,
      entries: [{ binding: 0, resource: { buffer: this.buffers.steps[0], size: RECORD_BYTES } }],
    });
  }

  private get examplesPerSubmission(): number {
    return Math.max(this.capacity.rows, this.capacity.steps * this.network.batchSize);
  }

  private buffer(size: number, use: number = GPUBufferUsage.STORAGE): GPUBuffer {
    const usage = use | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    const buffer = this.gpu.device.createBuffer({ size, usage });
    this.owned.push(buffer);
    return buffer;
  }

  /** One submission's steps. For `logits`, one step of any number of rows. */
  private encode(encoder: GPUCommandEncoder, program: string, examples: Examples, steps: Steps) {
    const { order, gains, dropoutSeeds } = steps;
    const { plan, device } = this.gpu;
    const source = this.sourceOf(examples);
    if (!source.resident) this.upload(source.features, examples, order);
    const picks = new Uint32Array(2 * order.length);
    order.forEach((example, row) => {
      picks[2 * row] = source.resident ? example : row;
      picks[2 * row + 1] = examples.labels[example];
    });

    const training = program !== "logits";
    const batch = training ? this.network.batchSize : order.length;
    const branches = branchesOf(this.network);
    const records = new Uint32Array((dropoutSeeds.length * RECORD_BYTES) / 4);
    const floats = new Float32Array(records.buffer);
    const pass = encoder.beginComputePass();
    dropoutSeeds.forEach((seed, step) => {
      const [at, first] = [(step * RECORD_BYTES) / 4, step * batch];
      const rows = Math.min(batch, order.length - first);
      const stepGains = gains.subarray(step * branches, (step + 1) * branches);
      floats.set(stepGains, at + 1);
      records.set([first, rows, step, seed, Number(training)], at + plan.layer_slots);
      pass.setBindGroup(0, this.stepGroup, [step * RECORD_BYTES]);
      source.dispatcher.encode(pass, program, stepGains, rows);
    });
    pass.end();
    device.queue.writeBuffer(this.buffers.picks[0], 0, picks);
    device.queue.writeBuffer(this.buffers.steps[0], 0, records);
  }

  private sourceOf(examples: Examples): Source {
    const known = this.sources.get(examples);
    if (known) return known;
    const [count, { exampleBytes }] = [examples.labels.length, this.capacity];
    const resident = count * exampleBytes <= this.gpu.device.limits.maxStorageBufferBindingSize;
    const features = this.buffer((resident ? count : this.examplesPerSubmission) * exampleBytes);
    if (resident) this.upload(features, examples);
    const buffers = { ...this.buffers, features: [features] };
    const source = {
      features,
      resident,
      dispatcher: new Dispatcher(this.gpu, this.network, buffers),
    };
    this.sources.set(examples, source);
    return source;
  }

  /** The examples that `order` names, or all. */
  private upload(target: GPUBuffer, { features, labels }: Examples, order?: Uint32Array): void {
    const { inputs } = this.network.layers[0];
    let rows = features;
    if (order || inputs !== padded(inputs)) {
      const picked = order ?? range(0, labels.length);
      const Values = features instanceof Uint8Array ? Uint8Array : Float32Array;
      rows = new Values(picked.length * padded(inputs));
      gatherRows([rows, padded(inputs)], features, picked, inputs);
    }
    this.gpu.device.queue.writeBuffer(target, 0, rows as Uint8Array<ArrayBuffer>);
  }

  private copy(from: GPUBuffer[], to: GPUBuffer[]): Promise<void> {
    return this.gpu.checked(() =>
      this.gpu.submit((encoder) => {
        for (const [i, { size }] of from.entries()) {
          encoder.copyBufferToBuffer(from[i], 0, to[i], 0, size);
        }
      }),
    );
  }

  /** All layers are read at once, each into its own buffer: together they may pass the size limit. */
  private async state(buffers: GPUBuffer[]): Promise<Float32Array> {
    const state = new Float32Array(this.network.parameters);
    const reads = this.network.layers.map(async ({ inputs, outputs, offset }, index) => {
      const from = buffers[index];
      const bytes = await this.gpu.read(from.size, (target) =>
        this.gpu.submit((encoder) => encoder.copyBufferToBuffer(from, 0, target, 0, from.size)),
      );
      const [packed, bias] = [new Float32Array(bytes), padded(inputs) * padded(outputs)];
      copyRows([state.subarray(offset), inputs], [packed, padded(inputs)], outputs, inputs);
      state.set(packed.subarray(bias, bias + outputs), offset + inputs * outputs);
    });
    await Promise.all(reads);
    return state;
  }
}
