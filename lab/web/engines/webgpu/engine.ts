import type { Plan } from "../../generated/wgsl";
import type { LoadedEngine } from "../load";
import { openWebGpu } from "../probe";
import { Gpu } from "./gpu";
import { WebGpuModel } from "./model";

const SLICE_MS = 100;
/** A slice ends in one read-back, which takes Firefox 100 ms. It lasts at least this many. */
const READ_BACKS_PER_SLICE = 5;

/** The tilings are in depthlab/kernels/wgsl/tiles.py. By default, the one that suits the adapter. */
export async function webGpuEngine(chosenTiling?: "gpu" | "software"): Promise<LoadedEngine> {
  const adapter = await openWebGpu();
  const tiling = chosenTiling ?? (adapter.software ? "software" : "gpu");
  const [device, plan] = await Promise.all([
    adapter.handle.requestDevice(),
    tiling === "software"
      ? import("../../generated/wgsl-software.json")
      : import("../../generated/wgsl-gpu.json"),
  ]);
  const gpu = new Gpu(device, plan.default as unknown as Plan);
  try {
    await gpu.compile();
    const readBackMs = Math.min(await timeReadBack(gpu), await timeReadBack(gpu));
    return {
      device: adapter.name,
      variant: `wgsl, ${tiling} tiling`,
      sliceMs: Math.max(SLICE_MS, READ_BACKS_PER_SLICE * readBackMs),
      readBackMs,
      create: (network) => WebGpuModel.create(gpu, network),
      get lost() {
        return gpu.lost !== null;
      },
    };
  } catch (error) {
    device.destroy();
    throw error;
  }
}

async function timeReadBack(gpu: Gpu): Promise<number> {
  const began = performance.now();
  await gpu.read(4, (target) => gpu.submit((encoder) => encoder.clearBuffer(target)));
  return performance.now() - began;
}
