// Where a network's tensors lie in memory. depthlab/kernels/wasm/layout.py gives their shapes.
import { BLOCK, FIELD, PANEL, SCRATCH_BYTES } from "../../generated/cpu";
import type { Layer, Network } from "../../run/network";

const MAX_BYTES = 2 ** 31;

/** A layer's outputs or the network's inputs. All numbers but `blocks` are addresses. */
export interface Units {
  blocks: number;
  values: number;
  masks: number;
  deltas: number;
}

export interface PlacedLayer extends Layer {
  descriptor: number;
  before: Units;
  after: Units;
  panels: number;
  /** The parameters lie from `weights` to `end`, the biases last. */
  weights: number;
  biases: number;
  end: number;
}

export class Layout {
  /** Address 0 means "none" in a descriptor. */
  bytes = 256;
  /** The examples that one pass can hold. */
  readonly capacity: number;
  readonly layers: PlacedLayer[];
  readonly parameters: { start: number; end: number };
  readonly toMomentum: number;
  /** A batch's rows as they come from the dataset, each padded to whole blocks. */
  readonly staging: number;
  /** Room for a small argument or result. */
  readonly cell = this.take(16);
  /** What the threads coordinate through. */
  readonly control = this.take(256);
  readonly scratch: number[];

  constructor(network: Network, threads: number) {
    this.capacity = Math.max(network.batchSize, 64);
    const widths = [network.layers[0].inputs, ...network.layers.map((layer) => layer.outputs)];
    const units = widths.map((width, index): Units => {
      const blocks = Math.ceil(width / BLOCK);
      const rows = blocks * this.capacity;
      return {
        blocks,
        values: this.take(4 * BLOCK * rows),
        masks: index < widths.length - 1 ? this.take(8 * rows) : 0,
        deltas: index > 0 ? this.take(4 * BLOCK * rows) : 0,
      };
    });
    this.staging = this.take(4 * BLOCK * units[0].blocks * this.capacity);
    this.scratch = Array.from({ length: threads }, () => this.take(SCRATCH_BYTES));
    const descriptors = network.layers.map(() => this.take(4 * Object.keys(FIELD).length));
    const start = this.bytes;
    this.layers = network.layers.map((layer, index) => {
      const [before, after, panels] = [
        units[index],
        units[index + 1],
        Math.ceil(layer.outputs / PANEL),
      ];
      const weights = this.take(4 * before.blocks * BLOCK * panels * PANEL);
      const biases = this.take(4 * panels * PANEL);
      const descriptor = descriptors[index];
      return { ...layer, descriptor, before, after, panels, weights, biases, end: this.bytes };
    });
    this.parameters = { start, end: this.bytes };
    // Half a page apart: a load that shares its low 12 bits with a recent store must wait.
    this.take((6144 - ((this.bytes - start) % 4096)) % 4096);
    this.toMomentum = this.take(this.parameters.end - start) - start;
    if (this.bytes > MAX_BYTES) {
      const needed = (this.bytes / 2 ** 30).toFixed(1);
      throw new Error(`this network needs ${needed} GiB, and the CPU engine's limit is 2 GiB`);
    }
  }

  /** The index, in floats from the start of a tensor, of an example's unit. */
  unit(example: number, unit: number): number {
    return (Math.floor(unit / BLOCK) * this.capacity + example) * BLOCK + (unit % BLOCK);
  }

  private take(bytes: number): number {
    const address = this.bytes;
    this.bytes += Math.ceil(bytes / 256) * 256;
    return address;
  }
}

/** Copy between the weight vector and the tiles, which start `shift` bytes after the weights'. */
export function copyTiles(
  direction: "in" | "out",
  layers: PlacedLayer[],
  vector: Float32Array,
  memory: Float32Array,
  shift = 0,
): void {
  for (const { inputs, outputs, offset, panels, weights, biases } of layers) {
    const inward = direction === "in";
    for (let output = 0; output < outputs; output++) {
      const row = offset + output * inputs;
      const column =
        (weights + shift) / 4 + Math.floor(output / PANEL) * BLOCK * PANEL + (output % PANEL);
      for (let first = 0; first < inputs; first += BLOCK) {
        const end = row + Math.min(inputs, first + BLOCK);
        let at = column + first * panels * PANEL;
        if (inward) for (let i = row + first; i < end; i++, at += PANEL) memory[at] = vector[i];
        else for (let i = row + first; i < end; i++, at += PANEL) vector[i] = memory[at];
      }
    }
    const [inVector, inMemory] = [offset + outputs * inputs, (biases + shift) / 4];
    if (inward) memory.set(vector.subarray(inVector, inVector + outputs), inMemory);
    else vector.set(memory.subarray(inMemory, inMemory + outputs), inVector);
  }
}
