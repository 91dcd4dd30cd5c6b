// Code into and out of files and links. None of it runs here.
import { readText } from "../parts/read";
import { saveFile } from "../parts/save";
import { receive, type Script } from "./scripts";

const LINK_FORMAT = "1";
const MAX_BYTES = 500_000;
const MAX_LINK_CHARACTERS = 30_000;

const textOf = (blob: Blob) => readText(blob, "a script", MAX_BYTES);

export async function openFile(file: File): Promise<void> {
  receive(file.name.replace(/\.py$/i, ""), await textOf(file));
}

export function saveScript({ name, code }: Script): void {
  saveFile(`${name.trim() || "script"}.py`, new Blob([code], { type: "text/x-python" }));
}

function through(blob: Blob, stream: CompressionStream | DecompressionStream): Promise<Blob> {
  return new Response(blob.stream().pipeThrough(stream)).blob();
}

export async function packCode(code: string): Promise<string> {
  const plain = new Blob([code]);
  const packed = await (await through(plain, new CompressionStream("gzip"))).arrayBuffer();
  const base64 = btoa(Array.from(new Uint8Array(packed), (b) => String.fromCharCode(b)).join(""));
  if (base64.length > MAX_LINK_CHARACTERS || plain.size > MAX_BYTES) {
    throw new Error("the script is too long for one; save it as a file");
  }
  return `${LINK_FORMAT}.${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

export async function openPacked(state: string): Promise<void> {
  const [format, packed = ""] = state.split(".");
  if (format !== LINK_FORMAT) throw new Error("it is damaged, or of a later release");
  if (packed.length > MAX_LINK_CHARACTERS) throw new Error("it is longer than a link may be");
  let plain: Blob;
  try {
    const binary = atob(packed.replaceAll("-", "+").replaceAll("_", "/"));
    const bytes = Uint8Array.from(binary, (character) => character.charCodeAt(0));
    plain = await through(new Blob([bytes]), new DecompressionStream("gzip"));
  } catch {
    throw new Error("the link is cut short or damaged");
  }
  receive("From a link", await textOf(plain));
}
