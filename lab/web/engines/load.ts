import type { Backend, Engine } from "./engine";

const LOADERS: Partial<Record<Backend, () => Promise<Engine>>> = {
  cpu: async () => (await import("./cpu/engine")).cpuEngine(),
};
const loaded = new Map<Backend, Engine>();

/** This worker's engine for a backend. Rejects with the reason if it cannot start here. */
export async function loadEngine(backend: Backend): Promise<Engine> {
  const loader = LOADERS[backend];
  if (!loader) throw new Error(`there is no ${backend} engine`);
  const engine = loaded.get(backend) ?? (await loader());
  loaded.set(backend, engine);
  return engine;
}
