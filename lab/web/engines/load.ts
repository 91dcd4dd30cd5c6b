import type { Backend, Engine } from "./engine";

/** A GPU can be taken away. Its engine is then of no more use, and the next run needs a new one. */
export interface LoadedEngine extends Engine {
  readonly lost?: boolean;
  /** What one wait for the device costs, however little is asked of it. */
  readonly readBackMs?: number;
}

const LOADERS: Record<Backend, () => Promise<LoadedEngine>> = {
  cpu: async () => (await import("./cpu/engine")).cpuEngine(),
  webgpu: async () => (await import("./webgpu/engine")).webGpuEngine(),
  webgl: async () => (await import("./webgl/engine")).webGlEngine(),
};
const loaded = new Map<Backend, LoadedEngine>();

/** This worker's engine for a backend. Rejects with the reason if it cannot start here. */
export async function loadEngine(backend: Backend): Promise<LoadedEngine> {
  if (!Object.hasOwn(LOADERS, backend)) throw new Error(`there is no ${backend} engine`);
  const known = loaded.get(backend);
  const engine = known && !known.lost ? known : await LOADERS[backend]();
  loaded.set(backend, engine);
  return engine;
}
