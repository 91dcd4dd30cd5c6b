// Trying an engine at the wanted size, on made-up examples.
import { branchesOf, classesOf, type Network } from "../run/network";
import { uniform } from "../run/streams";
import type { Engine, Examples, Model } from "./engine";

const MAX_TIMINGS = 10;
/**
 * In a large network, rounding can switch a ReLU and move a gradient by a percent, so this is no
 * parity check. It catches what goes wrong only at size: missing tiles, lost writes, zeros.
 */
const GROSS_ERROR = 0.05;

export class Trial {
  private readonly examples: Examples;
  private readonly initial: Float32Array;

  constructor(private readonly network: Network) {
    const { batchSize, layers, parameters, dtype, inputScale } = network;
    const features = new (dtype === "uint8" ? Uint8Array : Float32Array)(
      batchSize * layers[0].inputs,
    );
    // As in MNIST, a fifth of the inputs are not zero.
    for (let i = 0; i < features.length; i++) {
      if (uniform(1, i) < 0.2) features[i] = Math.round(1 / inputScale);
    }
    const labels = new Uint16Array(batchSize).map((_, i) => i % classesOf(network));
    this.examples = { features, labels };
    this.initial = new Float32Array(parameters);
    for (const { inputs, outputs, offset } of layers) {
      const [end, root] = [offset + outputs * (inputs + 1), Math.sqrt(inputs)];
      for (let i = offset; i < end; i++) this.initial[i] = (2 * uniform(2, i) - 1) / root;
    }
  }

  /** Milliseconds per step, in calls as long as a run's, once warming up has stopped helping. */
  stepMs(engine: Engine, cores: number): Promise<number> {
    // The user's rate may diverge, and that is no fault of the engine.
    return this.withModel(engine, 1e-9, cores, async (model) => {
      let [fastest, settled] = [Number.POSITIVE_INFINITY, 0];
      for (let steps = 1, timings = 0; timings < MAX_TIMINGS && settled < 2; timings++) {
        const began = performance.now();
        await this.train(model, steps);
        const each = Math.max(0.1, performance.now() - began) / steps;
        const fitting = Math.ceil(engine.sliceMs / each);
        if (timings && each > 4 * engine.sliceMs) return Math.min(fastest, each);
        settled = each > 0.8 * fastest && 2 * steps >= fitting ? settled + 1 : 0;
        fastest = Math.min(fastest, each);
        steps = Math.min(8 * steps, fitting);
      }
      return fastest;
    });
  }

  /** The weights after one step at rate 1. */
  stepped(engine: Engine): Promise<Float32Array> {
    return this.withModel(engine, 1, 1, async (model) => {
      await this.train(model, 1);
      return model.weights();
    });
  }

  /** Throws if two results of `stepped` are far apart in any layer. */
  compare(actual: Float32Array, expected: Float32Array): void {
    this.network.layers.forEach(({ inputs, outputs, offset }, layer) => {
      let [error, change, size] = [0, 0, 0];
      for (let i = offset, end = offset + outputs * (inputs + 1); i < end; i++) {
        error += (actual[i] - expected[i]) ** 2;
        change += (expected[i] - this.initial[i]) ** 2;
        size += expected[i] ** 2;
      }
      const rounding = 2 ** -23 * Math.sqrt(size);
      if (!(Math.sqrt(error) <= GROSS_ERROR * Math.sqrt(change) + rounding)) {
        throw new Error(`at this size, its update of layer ${layer} disagrees with the CPU's`);
      }
    });
  }

  private async train(model: Model, steps: number): Promise<void> {
    const { batchSize } = this.network;
    const losses = await model.train(this.examples, {
      order: new Uint32Array(steps * batchSize).map((_, i) => i % batchSize),
      gains: new Float32Array(steps * branchesOf(this.network)).fill(1),
      dropoutSeeds: new Uint32Array(steps),
    });
    // With one class, cross-entropy is rightly zero.
    const sound = (loss: number) =>
      Number.isFinite(loss) && (loss > 0 || classesOf(this.network) < 2);
    const bad = losses.find((loss) => !sound(loss));
    if (bad !== undefined) throw new Error(`a trial step at this size gave the loss ${bad}`);
  }

  private async withModel<T>(
    engine: Engine,
    lr: number,
    cores: number,
    use: (model: Model) => Promise<T>,
  ): Promise<T> {
    const layers = this.network.layers.map((layer) => ({ ...layer, lr }));
    const model = await engine.create({ ...this.network, layers, shrinkage: 0 }, cores);
    try {
      await model.setWeights(this.initial);
      return await use(model);
    } finally {
      model.dispose();
    }
  }
}
