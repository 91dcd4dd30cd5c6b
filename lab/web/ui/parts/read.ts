import { whole } from "../format";

/** `kind` names the file in the message for one that is too large. */
export async function readText(file: Blob, kind: string, maxBytes: number): Promise<string> {
  if (file.size > maxBytes) throw new Error(`${kind} holds at most ${whole(maxBytes)} bytes`);
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("it is not UTF-8 text; save the file as UTF-8");
  }
}
