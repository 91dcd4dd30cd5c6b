import type { Backend } from "../../engines/engine";

const NAMES: Record<Backend, string> = { cpu: "CPU", webgpu: "WebGPU", webgl: "WebGL" };

/** An imported record may name one of the trainer's paths. */
export function engineName(backend: string): string {
  return Object.hasOwn(NAMES, backend) ? NAMES[backend as Backend] : backend;
}

export function stepText(ms: number | null): string {
  return ms ? `${Number(ms.toPrecision(3))} ms` : "–";
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
