import { version_core } from "@tensorflow/tfjs-core";
import type { LoadedEngine } from "../load";
import { openWebGl } from "../probe";
import { WebGlModel } from "./model";
import { Tensors } from "./tensors";

export async function webGlEngine(): Promise<LoadedEngine> {
  const { gl, name } = openWebGl();
  const tensors = new Tensors(gl);
  const models = new Set<WebGlModel>();
  return {
    device: name,
    variant: `tfjs-${version_core}`,
    sliceMs: 150,
    async create(network) {
      const model = new WebGlModel(tensors, network, () => {
        if (models.delete(model) && models.size === 0) tensors.clear();
      });
      models.add(model);
      return model;
    },
    get lost() {
      return tensors.lost;
    },
  };
}
