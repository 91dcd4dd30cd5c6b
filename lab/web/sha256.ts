// Web Crypto is missing on plain HTTP and cannot hash piece by piece.
import { createSHA256 } from "hash-wasm";

export interface Hasher {
  add(data: ArrayBufferView): void;
  hex(): string;
}

export async function hasher(): Promise<Hasher> {
  const state = await createSHA256();
  return {
    add: (data) => state.update(bytesOf(data)),
    hex: () => state.digest("hex"),
  };
}

export async function sha256(...parts: ArrayBufferView[]): Promise<string> {
  const state = await hasher();
  for (const part of parts) state.add(part);
  return state.hex();
}

export function bytesOf(data: ArrayBufferView): Uint8Array {
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}
