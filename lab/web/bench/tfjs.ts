// The same network in TensorFlow.js, as its users write it: autodiff and its momentum optimiser.
import * as tf from "@tensorflow/tfjs-core";
import "@tensorflow/tfjs-core/dist/register_all_gradients";
import { batchCount, type Contender, denseParameters, denseRows, type Workload } from "./contender";

const BACKENDS: Record<string, () => Promise<unknown>> = {
  cpu: () => import("@tensorflow/tfjs-backend-cpu"),
  webgl: () => import("@tensorflow/tfjs-backend-webgl"),
  webgpu: () => import("@tensorflow/tfjs-backend-webgpu"),
  async wasm() {
    const backend = await import("@tensorflow/tfjs-backend-wasm");
    backend.setWasmPaths(new URL(".", import.meta.url).href);
  },
};

export async function tfjs(workload: Workload, device: string): Promise<Contender> {
  await BACKENDS[device]();
  tf.enableProdMode();
  if (!(await tf.setBackend(device))) throw new Error(`TensorFlow.js has no ${device} here`);
  const { layers, batchSize, momentum } = workload.network;
  const upload = ({ values, shape }: { values: Float32Array; shape: number[] }) =>
    tf.tensor(values, shape);
  const parameters = denseParameters(workload).map((each) => tf.variable(upload(each)));
  const optimizer = tf.train.momentum(layers[0].lr, momentum);

  function logits(x: tf.Tensor): tf.Tensor {
    return layers.reduce((h, { outputs }, index) => {
      const z = tf.add(tf.matMul(h, parameters[2 * index]), parameters[2 * index + 1]);
      if (index === layers.length - 1) return z;
      return tf.relu(index === 0 ? z : tf.add(z, tf.slice(h, [0, 0], [-1, outputs])));
    }, x);
  }
  const batches = Array.from({ length: batchCount(workload) }, (_, index) => {
    const { x, y } = denseRows(workload, index * batchSize, batchSize);
    return { x: upload(x), y: upload(y) };
  });
  let evaluated: tf.Tensor | undefined;
  return {
    device,
    async train(first, count) {
      let loss: tf.Scalar | null = null;
      for (let index = first; index < first + count; index++) {
        const { x, y } = batches[index % batches.length];
        loss?.dispose();
        loss = optimizer.minimize(() => tf.losses.softmaxCrossEntropy(y, logits(x)), true);
      }
      await parameters[parameters.length - 1].data();
      const value = (await loss?.data())?.[0] ?? Number.NaN;
      loss?.dispose();
      return value;
    },
    async evaluate(count) {
      evaluated ??= upload(denseRows(workload, 0, count).x);
      const result = tf.tidy(() => logits(evaluated as tf.Tensor));
      return result.data().finally(() => result.dispose());
    },
  };
}
