// Runs first in every worker of these tests. It counts what the GPU APIs are asked to do, and its
// settings make them behave like another browser or a failing device.
globalThis.spy = {
  realGpu: [], // the backends whose software adapter passes for hardware
  readBackMs: 0,
  loseAt: null, // [counter, value]: the device or context is lost when the counter gets there
  failAllocation: null, // the value of `allocations` at which one fails
  counts: { allocations: 0, submissions: 0, dispatches: 0, reads: 0 },
  live: new Set(), // buffers and textures
  ...globalThis.spySettings,
};

{
  const { spy } = globalThis;
  const wrap = (type, name, replacement) => {
    const original = type.prototype[name];
    type.prototype[name] = function (...args) {
      return replacement.call(this, (...given) => original.apply(this, given), ...args);
    };
  };
  const count = (name) => {
    spy.counts[name]++;
    if (spy.loseAt?.[0] === name && spy.loseAt[1] === spy.counts[name]) spy.lose();
    return spy.counts[name];
  };
  const counted = (type, method, name) =>
    wrap(type, method, (call, ...args) => {
      count(name);
      return call(...args);
    });
  spy.wrap = wrap;

  if (globalThis.GPUAdapter) {
    const info = Object.getOwnPropertyDescriptor(GPUAdapter.prototype, "info");
    Object.defineProperty(GPUAdapter.prototype, "info", {
      get() {
        return spy.realGpu.includes("webgpu") ? { vendor: "pretend GPU" } : info.get.call(this);
      },
    });
    wrap(GPUDevice, "createBuffer", function (call, descriptor) {
      spy.lose = () => this.destroy();
      const fails = count("allocations") === spy.failAllocation;
      // Past the limit, a buffer is invalid in the same quiet way as one that found no memory.
      const buffer = call(fails ? { ...descriptor, size: 2 ** 40 } : descriptor);
      spy.live.add(buffer);
      return buffer;
    });
    wrap(GPUBuffer, "destroy", function (call) {
      spy.live.delete(this);
      call();
    });
    wrap(GPUBuffer, "mapAsync", async (call, ...args) => {
      const mapped = call(...args);
      count("reads");
      await mapped;
      if (spy.readBackMs) await new Promise((resolve) => setTimeout(resolve, spy.readBackMs));
    });
    counted(GPUQueue, "submit", "submissions");
    counted(GPUComputePassEncoder, "dispatchWorkgroups", "dispatches");
  }

  const GL = WebGL2RenderingContext;
  const UNMASKED_RENDERER = 0x9246;
  wrap(GL, "getParameter", (call, name) =>
    name === UNMASKED_RENDERER && spy.realGpu.includes("webgl") ? "pretend GPU" : call(name),
  );
  wrap(GL, "createTexture", function (call) {
    const extension = this.getExtension("WEBGL_lose_context");
    spy.lose = () => extension.loseContext();
    const texture = call();
    spy.live.add(texture);
    return texture;
  });
  wrap(GL, "texStorage2D", (call, target, levels, format, width, height) => {
    const fails = count("allocations") === spy.failAllocation;
    call(target, levels, format, fails ? 2 ** 30 : width, height);
  });
  wrap(GL, "deleteTexture", (call, texture) => {
    spy.live.delete(texture);
    call(texture);
  });
  counted(GL, "drawElements", "dispatches");
  counted(GL, "readPixels", "reads");
}
