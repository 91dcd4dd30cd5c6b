// The parity check reads back hundreds of times, and Firefox takes 100 ms for each. What it asks
// never depends on what it reads, so it is rehearsed once to queue all its calls, and then given
// their answers.
import type { Engine, Model } from "./engine";

/** For an engine whose models queue all their work before they first wait. */
export async function pipelined<T>(
  engine: Engine,
  ask: (engine: Engine) => Promise<T>,
): Promise<T> {
  const models: Model[] = [];
  const calls: Array<Promise<unknown>> = [];
  try {
    await ask({
      ...engine,
      async create(network) {
        const model = await engine.create(network);
        models.push(model);
        return standIn((method, args) => {
          const call = Reflect.apply(model[method] as () => Promise<unknown>, model, args);
          call.catch(() => {}); // raised below
          calls.push(call);
          return new Float32Array();
        });
      },
    });
    const answers = await Promise.all(calls);
    return await ask({ ...engine, create: async () => standIn(() => answers.shift()) });
  } finally {
    for (const model of models) model.dispose();
  }
}

const METHODS = ["setWeights", "weights", "momentum", "train", "logits"] as const;

function standIn(answer: (method: (typeof METHODS)[number], args: unknown[]) => unknown): Model {
  const methods = METHODS.map((name) => [name, async (...args: unknown[]) => answer(name, args)]);
  return { ...Object.fromEntries(methods), dispose() {} };
}
