// A WebGPU device with the kernels compiled. WebGPU reports faults on the side and goes on with
// zeros, so all work passes through `checked` or `read`, which turn them into rejections.
import type { Plan } from "../../generated/wgsl";

const SCOPES: GPUErrorFilter[] = ["validation", "internal", "out-of-memory"];
const LOSS_NOTICE_MS = 200;

interface Compiled {
  pipeline: GPUComputePipeline;
  layout: GPUBindGroupLayout;
}

export class Gpu {
  lost: Error | null = null;
  readonly stepLayout: GPUBindGroupLayout;
  readonly kernels: Record<string, Compiled> = {};
  private readonly waiting = new Set<(error: Error) => void>();

  constructor(
    readonly device: GPUDevice,
    readonly plan: Plan,
  ) {
    this.stepLayout = this.layout([{ type: "uniform", hasDynamicOffset: true }]);
    device.lost.then(({ message, reason }) => {
      this.lost = new Error(`the WebGPU device was lost: ${message || reason}`);
      for (const reject of this.waiting) reject(this.lost);
    });
  }

  async compile(): Promise<void> {
    const compiling = Object.entries(this.plan.kernels).map(async ([name, kernel]) => {
      const layout = this.layout([
        { type: "uniform" },
        ...kernel.bindings.map(
          ({ writable }) => ({ type: writable ? "storage" : "read-only-storage" }) as const,
        ),
      ]);
      const pipeline = await this.device.createComputePipelineAsync({
        layout: this.device.createPipelineLayout({ bindGroupLayouts: [this.stepLayout, layout] }),
        compute: { module: this.device.createShaderModule({ label: name, code: kernel.source }) },
      });
      this.kernels[name] = { pipeline, layout };
    });
    await this.unlessLost(Promise.all(compiling));
  }

  submit(encode: (encoder: GPUCommandEncoder) => void): void {
    const encoder = this.device.createCommandEncoder();
    encode(encoder);
    this.device.queue.submit([encoder.finish()]);
  }

  /** Queue `work` at once, and reject if the device finds fault with it. Does not wait for it. */
  async checked(work: () => void): Promise<void> {
    if (this.lost) throw this.lost;
    for (const scope of SCOPES) this.device.pushErrorScope(scope);
    let verdicts: Promise<Array<GPUError | null>>;
    try {
      work();
    } finally {
      verdicts = Promise.all(SCOPES.map(() => this.device.popErrorScope()));
    }
    const error = (await this.unlessLost(verdicts)).find(Boolean);
    if (error instanceof GPUOutOfMemoryError) {
      throw new Error(`the GPU ran out of memory: ${error.message}`);
    }
    if (error) throw new Error(`WebGPU refused the work: ${error.message}`);
  }

  /** Queue `fill` at once, and give what it leaves in a buffer of `size` bytes. */
  async read(size: number, fill: (target: GPUBuffer) => void): Promise<ArrayBuffer> {
    let target: GPUBuffer | undefined;
    const queued = this.checked(() => {
      const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
      target = this.device.createBuffer({ size, usage });
      fill(target);
    });
    try {
      const mapping = target && this.unlessLost(target.mapAsync(GPUMapMode.READ));
      const [verdict, mapped] = await Promise.allSettled([queued, mapping]);
      if (verdict.status === "rejected") throw verdict.reason;
      if (mapped.status === "rejected") throw mapped.reason;
      if (this.lost || !target) throw this.lost;
      return target.getMappedRange().slice(0);
    } finally {
      target?.destroy();
    }
  }

  /** Never hangs on a lost device, and names the loss in place of the failure that it caused. */
  private unlessLost<T>(pending: Promise<T>): Promise<T> {
    const { promise, resolve, reject } = Promise.withResolvers<T>();
    this.waiting.add(reject);
    if (this.lost) reject(this.lost);
    // The failure can arrive just before the news of the loss.
    pending.then(resolve, (error) => setTimeout(reject, LOSS_NOTICE_MS, error));
    return promise.finally(() => this.waiting.delete(reject));
  }

  private layout(buffers: GPUBufferBindingLayout[]): GPUBindGroupLayout {
    const visibility = GPUShaderStage.COMPUTE;
    const entries = buffers.map((buffer, binding) => ({ binding, visibility, buffer }));
    return this.device.createBindGroupLayout({ entries });
  }
}
