// Executing the dispatch plan of depthlab/kernels/wgsl/plan.py on one network's buffers.
import type { Binding, Kernel } from "../../generated/wgsl";
import type { Network } from "../../run/network";
import { dropBelow } from "../../run/network";
import { keptLayers, spanEnd } from "../spans";
import type { Gpu } from "./gpu";
import { layerBytes } from "./layout";

/** The alignment of a uniform's offset, and so the stride of steps and of spans. */
export const RECORD_BYTES = 256;

export type Buffers = Record<string, GPUBuffer[]>;

export class Dispatcher {
  private readonly groups = new Map<string, GPUBindGroup>();

  /** `buffers.spans` holds `spanRecords`. */
  constructor(
    private readonly gpu: Gpu,
    private readonly network: Network,
    private readonly buffers: Buffers,
  ) {}

  /** One step of a program, whose `Step` record is already bound. */
  encode(pass: GPUComputePassEncoder, program: string, gains: Float32Array, rows: number): void {
    const { plan, kernels } = this.gpu;
    const kept = keptLayers(gains);
    const head = kept.length - 1;
    for (const sweep of plan.programs[program]) {
      for (let visit = 0; visit <= head; visit++) {
        const layer = sweep.backward ? head - visit : visit;
        const through = kept[layer] ? spanEnd(kept, layer) : layer;
        const branch = kept[layer] ? "branch" : "dropped";
        const role = layer === 0 ? this.network.dtype : layer === head ? "head" : branch;
        for (const name of sweep.kernels[role]) {
          const [x, y] = gridOf(plan.kernels[name], this.network, layer, through, rows);
          pass.setPipeline(kernels[name].pipeline);
          pass.setBindGroup(1, this.group(name, layer, through));
          pass.dispatchWorkgroups(x, y);
        }
      }
    }
  }

  private group(name: string, layer: number, through: number): GPUBindGroup {
    const key = `${name} ${layer} ${through}`;
    let group = this.groups.get(key);
    if (group) return group;
    const owners = { layer, through, before: layer - 1, model: 0 };
    const bound = ({ buffer, owner }: Binding) => ({ buffer: this.buffers[buffer][owners[owner]] });
    const offset = (layer * this.network.layers.length + through) * RECORD_BYTES;
    const resources = [
      { buffer: this.buffers.spans[0], offset, size: RECORD_BYTES },
      ...this.gpu.plan.kernels[name].bindings.map(bound),
    ];
    group = this.gpu.device.createBindGroup({
      layout: this.gpu.kernels[name].layout,
      entries: resources.map((resource, binding) => ({ binding, resource })),
    });
    this.groups.set(key, group);
    return group;
  }
}

function gridOf(kernel: Kernel, { layers }: Network, layer: number, through: number, rows: number) {
  const { inputs, outputs } = layers[layer];
  const [live, vectors] = [layers[through].outputs, layerBytes(layers[layer]) / 16];
  const sizes = { one: 1, rows, inputs, outputs, live, vectors };
  return kernel.grid.map(([size, share]) => Math.ceil(sizes[size] / share));
}

/** Throws if any kernel on any layer would need more workgroups than one dispatch may have. */
export function checkGrids({ plan, device }: Gpu, network: Network, rows: number): void {
  const limit = device.limits.maxComputeWorkgroupsPerDimension;
  network.layers.forEach(({ inputs, outputs }, layer) => {
    const grids = Object.values(plan.kernels).flatMap((k) =>
      gridOf(k, network, layer, layer, rows),
    );
    if (Math.max(...grids) > limit) {
      throw new Error(`a layer of ${inputs} by ${outputs} needs more than ${limit} workgroups`);
    }
  });
}

/** The WGSL's `Span` for every [layer, through]. */
export function spanRecords({ plan }: Gpu, network: Network): ArrayBuffer {
  const { layers } = network;
  const records = new ArrayBuffer(layers.length ** 2 * RECORD_BYTES);
  const views = { u32: new Uint32Array(records), f32: new Float32Array(records) };
  const widths = [layers[0].inputs, ...layers.map((layer) => layer.outputs)];
  for (let index = 0; index < layers.length ** 2; index++) {
    const [layer, start] = [Math.floor(index / layers.length), (index * RECORD_BYTES) / 4];
    const values: Record<string, unknown> = {
      ...network,
      layer,
      through: index % layers.length,
      head: layers.length - 1,
      squaredError: network.loss === "squared-error",
      dropBelow: dropBelow(network),
      unitScale: 1 / (1 - network.unitDropout),
      lr: layers[layer].lr,
      shrink: 1 - network.shrinkage,
    };
    views.u32.set(widths, start);
    plan.constants.forEach(([name, type], field) => {
      views[type][start + plan.layer_slots + field] = Number(values[name]);
    });
  }
  return records;
}
