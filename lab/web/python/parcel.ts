// Values on their way to and from Python: JSON, with bytes and functions beside it.
import { bytesOf } from "../sha256";

export type Callback = (...args: never[]) => unknown;

export interface Parcel {
  json: string;
  attachments: Array<Uint8Array | Blob>;
}

/** Functions stay here: they are added to `callbacks`, and Python calls them by number. */
export function pack(values: unknown[], callbacks: Callback[]): Parcel {
  const attachments: Parcel["attachments"] = [];
  const json = JSON.stringify(values, (_, value) => {
    if (typeof value === "function") return { $function: callbacks.push(value) - 1 };
    if (ArrayBuffer.isView(value)) return { $bytes: attachments.push(bytesOf(value)) - 1 };
    return value instanceof Blob ? { $bytes: attachments.push(value) - 1 } : value;
  });
  return { json, attachments };
}

export function unpack<T>({ json, attachments }: Parcel): T {
  if (!attachments.length) return JSON.parse(json);
  return JSON.parse(json, (_, value) =>
    typeof value?.$bytes === "number" ? attachments[value.$bytes] : value,
  );
}
