// One contender in a worker of its own.
import { expose } from "comlink";
import type { Spec } from "../generated/core";
import { type DataShape, networkOf } from "../run/network";
import { epochSteps, initialWeights } from "../run/streams";
import type { Contender } from "./contender";

const LIBRARIES = {
  depthlab: async () => (await import("./ours")).ours,
  "jax-js": async () => (await import("./jax")).jax,
  "TensorFlow.js": async () => (await import("./tfjs")).tfjs,
};

export interface Entry {
  library: keyof typeof LIBRARIES;
  device: string;
  spec: Spec;
  data: DataShape;
  /** Hide relaxed SIMD, as Safari does. */
  plainSimd: boolean;
}

let contender: Contender;

const api = {
  async open({ library, device, spec, data, plainSimd }: Entry) {
    if (plainSimd) WebAssembly.validate = () => false;
    const file = async (name: string) => (await fetch(name, { cache: "no-store" })).arrayBuffer();
    const features = new (data.dtype === "uint8" ? Uint8Array : Float32Array)(
      await file("features"),
    );
    const examples = { features, labels: new Uint16Array(await file("labels")) };
    const network = networkOf(spec, data);
    const [weights, { gains }] = [initialWeights(spec, network), epochSteps(spec, 0)];
    const cores = navigator.hardwareConcurrency;
    contender = await (await LIBRARIES[library]())(
      { network, weights, examples, gains, cores },
      device,
    );
    return { device: contender.device, bytes: contender.bytes };
  },

  async train(first: number, count: number) {
    const began = performance.now();
    const loss = await contender.train(first, count);
    return { ms: performance.now() - began, loss };
  },

  async evaluate(examples: number, repeats: number) {
    const began = performance.now();
    for (let i = 0; i < repeats; i++) await contender.evaluate(examples);
    return performance.now() - began;
  },
};

export type ContenderApi = typeof api;
expose(api);
