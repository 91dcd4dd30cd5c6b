// A worker for the tests, in which engines are used directly and not through a run.
import type { Dataset } from "../../lab/web/data/dataset";
import type { Backend, Engine, Model } from "../../lab/web/engines/engine";
import { loadEngine } from "../../lab/web/engines/load";
import { parity } from "../../lab/web/engines/qualify";
import { runJob } from "../../lab/web/run/loop";
import { networkOf } from "../../lab/web/run/network";
import { Pacer } from "../../lab/web/run/pacer";
import { parseSpec } from "../../lab/web/run/spec";
import { epochSteps, initialWeights, output, sliceSteps } from "../../lab/web/run/streams";

/** A network with made-up examples, whose first input is always zero. */
function problem(fields: object, inputs = 21, classes = 5) {
  const spec = parseSpec({ hidden: [33, 17, 17, 6], train_size: 45, batch_size: 7, ...fields });
  const network = networkOf(spec, { inputs, classes, dtype: "uint8" });
  const features = new Uint8Array(spec.train_size * inputs);
  for (let i = 0; i < features.length; i++) if (i % inputs) features[i] = output(1, i);
  const labels = new Uint16Array(spec.train_size).map((_, i) => i % classes);
  return {
    spec,
    network,
    examples: { features, labels },
    steps: epochSteps(spec, 0),
    initial: initialWeights(spec, network),
    dense: new Float32Array(spec.drop.length).fill(1),
  };
}

type Problem = ReturnType<typeof problem>;

async function using<T>(backend: Backend, posed: Problem, use: (model: Model) => Promise<T>) {
  const model = await (await loadEngine(backend)).create(posed.network);
  try {
    await model.setWeights(posed.initial);
    return await use(model);
  } finally {
    model.dispose();
  }
}

/** A whole run whose initial weights hold `value` at `index`. */
async function poisonedRun(backend: Backend, posed: Problem, index: number, value: number) {
  const real = await loadEngine(backend);
  const engine: Engine = {
    ...real,
    async create(network) {
      const model = await real.create(network);
      const setWeights = model.setWeights.bind(model);
      model.setWeights = (weights) => setWeights(weights.with(index, value));
      return model;
    },
  };
  const { spec, network, examples } = posed;
  const classes = Array.from({ length: network.layers.at(-1)?.outputs ?? 0 }, (_, i) => `${i}`);
  const dataset = {
    manifest: { shape: [network.layers[0].inputs], classes, dtype: "uint8" },
    select: async () => ({ ...examples, hash: "", indices: new Uint32Array(1) }),
  } as unknown as Dataset;
  const job = { spec, arm: "", attempts: [], concurrency: 1, cores: 1, keepWeights: false };
  const { signal } = new AbortController();
  return (await runJob(job, { backend, engine, dataset, signal, report() {} })).record;
}

/** The largest |a - b| / (1 + |b|). NaN if either holds one. */
function distance(a: Float32Array, b: Float32Array): number {
  if (a.length !== b.length) return Number.NaN;
  return a.reduce((most, x, i) => Math.max(most, Math.abs(x - b[i]) / (1 + Math.abs(b[i]))), 0);
}

Object.assign(globalThis, {
  problem,
  using,
  parity,
  poisonedRun,
  distance,
  loadEngine,
  sliceSteps,
  Pacer,
});
postMessage("ready");
