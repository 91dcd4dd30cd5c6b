import type { Backend } from "../engines/engine";
import { loadEngine } from "../engines/load";
import { webGpuEngine } from "../engines/webgpu/engine";
import { branchesOf } from "../run/network";
import { batchCount, type Contender, type Workload } from "./contender";

export async function ours(workload: Workload, backend: string): Promise<Contender> {
  const { network, examples, gains } = workload;
  const engine = await (backend === "webgpu, gpu tiling"
    ? webGpuEngine("gpu")
    : loadEngine(backend as Backend));
  const model = await engine.create(network, workload.cores);
  await model.setWeights(workload.weights);
  const [batch, branches, cycle] = [network.batchSize, branchesOf(network), batchCount(workload)];
  return {
    device: `${engine.device} (${engine.variant})`,
    bytes: await model.save().then(() => model.bytes),
    async train(first, count) {
      const losses = await model.train(examples, {
        order: new Uint32Array(count * batch).map((_, i) => (first * batch + i) % (cycle * batch)),
        gains: new Float32Array(count * branches).map(
          (_, i) => gains[(first * branches + i) % gains.length],
        ),
        dropoutSeeds: new Uint32Array(count).map((_, step) => first + step),
      });
      return losses[count - 1];
    },
    evaluate: (count) => model.logits(examples, 0, count, new Float32Array(branches).fill(1)),
  };
}
