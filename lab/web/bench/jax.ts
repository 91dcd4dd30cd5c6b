// The same network in jax-js, with the whole step under `jit`.
import {
  blockUntilReady,
  type Device,
  defaultDevice,
  init,
  jit,
  nn,
  numpy as np,
  tree,
  valueAndGrad,
} from "@jax-js/jax";
import { batchCount, type Contender, denseParameters, denseRows, type Workload } from "./contender";

export async function jax(workload: Workload, device: string): Promise<Contender> {
  if (!(await init(device as Device)).includes(device as Device)) {
    throw new Error(`jax-js has no ${device} device here`);
  }
  defaultDevice(device as Device);
  const { layers, batchSize, momentum } = workload.network;
  const upload = ({ values, shape }: { values: Float32Array<ArrayBuffer>; shape: number[] }) =>
    np.array(values, { shape });

  // Each device's faster layout of W.
  const layout = device === "webgpu" ? "in-out" : "out-in";

  function logits(parameters: np.Array[], x: np.Array): np.Array {
    return layers.reduce((h, { outputs }, index) => {
      const [w, b] = parameters.slice(2 * index);
      const linear = (input: np.Array) =>
        np.dot(input, layout === "in-out" ? w : w.transpose()).add(b);
      if (index === layers.length - 1) return linear(h);
      return nn.relu(index === 0 ? linear(h) : linear(h.ref).add(h.slice([], [0, outputs])));
    }, x);
  }
  const loss = (parameters: np.Array[], x: np.Array, y: np.Array) =>
    nn
      .logSoftmax(logits(parameters, x))
      .mul(y)
      .sum()
      .mul(-1 / batchSize);
  const infer = jit(logits);
  const step = jit((weights: np.Array[], velocity: np.Array[], x: np.Array, y: np.Array) => {
    const [value, gradients] = valueAndGrad(loss)(tree.ref(weights), x, y);
    const v = velocity.map((old, i) => old.mul(momentum).add(gradients[i]));
    return { value, v, w: weights.map((old, i) => old.sub(v[i].ref.mul(layers[i >> 1].lr))) };
  });

  const initial = denseParameters(workload, layout);
  let w = initial.map(upload);
  let v = initial.map(({ values, shape }) => upload({ values: values.map(() => 0), shape }));
  const batches = Array.from({ length: batchCount(workload) }, (_, index) => {
    const { x, y } = denseRows(workload, index * batchSize, batchSize);
    return { x: upload(x), y: upload(y) };
  });
  let evaluated: np.Array | undefined;
  return {
    device,
    async train(first, count) {
      let value: np.Array | undefined;
      for (let index = first; index < first + count; index++) {
        const { x, y } = batches[index % batches.length];
        value?.dispose();
        ({ value, v, w } = step(w, v, x.ref, y.ref));
      }
      await blockUntilReady([w, v]);
      return (await value?.data())?.[0] ?? Number.NaN;
    },
    evaluate(count) {
      evaluated ??= upload(denseRows(workload, 0, count).x);
      return infer(tree.ref(w), evaluated.ref).data();
    },
  };
}
