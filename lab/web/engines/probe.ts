// Finding the device's GPU, without loading any engine.
/// <reference types="@webgpu/types" />
import { messageOf } from "../errors";

export type GpuBackend = "webgpu" | "webgl";

export interface Adapter {
  name: string;
  /** Whether it is a CPU that plays the part of a GPU. */
  software: boolean;
}

export type Probed = Adapter | { problem: string };

const SOFTWARE = /swiftshader|llvmpipe|lavapipe|softpipe|software|basic render|\bwarp\b/i;

function adapterNamed(name: string, fallback = false): Adapter {
  const software = fallback || SOFTWARE.test(name);
  return { name: software ? `${name} (software adapter)` : name, software };
}

export async function openWebGpu(): Promise<Adapter & { handle: GPUAdapter }> {
  if (!isSecureContext) {
    throw new Error("browsers withhold WebGPU from pages on plain HTTP; use HTTPS or localhost");
  }
  if (!navigator.gpu) throw new Error("this browser has no WebGPU in workers");
  const handle = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!handle) throw new Error("the browser offers no WebGPU adapter");
  const { vendor, architecture, description, isFallbackAdapter } = handle.info;
  const name = [vendor, architecture, description].filter(Boolean).join(" ") || "unnamed";
  return { handle, ...adapterNamed(name, isFallbackAdapter) };
}

export function openWebGl(): Adapter & { gl: WebGL2RenderingContext } {
  const gl =
    typeof OffscreenCanvas === "function" &&
    new OffscreenCanvas(1, 1).getContext("webgl2", {
      powerPreference: "high-performance",
      antialias: false,
      depth: false,
    });
  if (!gl) throw new Error("this browser gives no WebGL 2 context inside a worker");
  if (!gl.getExtension("EXT_color_buffer_float")) {
    closeWebGl(gl);
    throw new Error("WebGL here renders float16 at most, and training needs float32");
  }
  const info = gl.getExtension("WEBGL_debug_renderer_info");
  return { gl, ...adapterNamed(gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER)) };
}

/** A browser allows only a few live contexts. */
export function closeWebGl(gl: WebGL2RenderingContext): void {
  gl.getExtension("WEBGL_lose_context")?.loseContext();
}

export async function probe(backend: GpuBackend): Promise<Probed> {
  try {
    const found = backend === "webgpu" ? await openWebGpu() : openWebGl();
    if ("gl" in found) closeWebGl(found.gl);
    return { name: found.name, software: found.software };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}
