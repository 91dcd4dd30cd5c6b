// The CPU engine: WebAssembly SIMD kernels, generated in depthlab/kernels/wasm.
import { RELAXED_PROBE } from "../../generated/cpu";
import plainPrivate from "../../generated/cpu-plain-private.wasm";
import plainShared from "../../generated/cpu-plain-shared.wasm";
import relaxedPrivate from "../../generated/cpu-relaxed-private.wasm";
import relaxedShared from "../../generated/cpu-relaxed-shared.wasm";
import type { Engine } from "../engine";
import { Layout } from "./layout";
import { CpuModel } from "./model";
import { startTeam } from "./team";

/** Below this many multiply-adds in a forward pass, threads wait more than they work. */
const WORK_PER_THREAD = 9e6;

export async function cpuEngine(): Promise<Engine> {
  // Safari rejects a whole module for one relaxed opcode, so there are two builds.
  const relaxed = WebAssembly.validate(Uint8Array.from(RELAXED_PROBE));
  const alone = await compile(relaxed ? relaxedPrivate : plainPrivate);
  let shared: WebAssembly.Module | undefined;
  return {
    device: `CPU, ${navigator.hardwareConcurrency} logical cores`,
    variant: relaxed ? "relaxed-simd" : "simd",
    sliceMs: 20,
    async create(network, cores = 1) {
      const useful = Math.floor((network.parameters * network.batchSize) / WORK_PER_THREAD);
      const threads = crossOriginIsolated ? Math.max(1, Math.min(cores, useful)) : 1;
      if (threads > 1) shared ??= await compile(relaxed ? relaxedShared : plainShared);
      const layout = new Layout(network, threads);
      const module = threads > 1 && shared ? shared : alone;
      return new CpuModel(network, layout, await startTeam(module, layout));
    },
  };
}

async function compile(path: string): Promise<WebAssembly.Module> {
  const response = await fetch(new URL(path, import.meta.url));
  if (!response.ok) throw new Error(`its kernels did not download (${response.status})`);
  // Not compileStreaming, which refuses a host that does not know the type of .wasm files.
  return WebAssembly.compile(await response.arrayBuffer());
}
