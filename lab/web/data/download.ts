// One download, with progress, that ends in the right number of bytes or a clear error.
import { messageOf } from "../errors";

const STALL_SECONDS = 15;

export interface DownloadOptions {
  bytes: number;
  signal: AbortSignal;
  /** Pass over the HTTP cache, which may hold what went wrong last time. */
  reload: boolean;
  onBytes(received: number): void;
}

export async function download(url: URL, options: DownloadOptions): Promise<Blob> {
  const stall = new AbortController();
  let timer = 0;
  const expectMore = () => {
    clearTimeout(timer);
    const reason = new Error(`nothing arrived for ${STALL_SECONDS} seconds`);
    timer = setTimeout(() => stall.abort(reason), STALL_SECONDS * 1000);
  };
  try {
    expectMore();
    const signal = AbortSignal.any([options.signal, stall.signal]);
    const response = await fetch(url, { signal, cache: options.reload ? "reload" : "default" });
    if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
    if (response.headers.get("content-type")?.startsWith("text/html")) {
      throw new Error("the server sent a web page in its place");
    }
    const [reader, parts] = [response.body.getReader(), [] as BlobPart[]];
    let received = 0;
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      expectMore();
      parts.push(part.value);
      received += part.value.length;
      if (received > options.bytes) throw new Error("it is longer than it should be");
      options.onBytes(received);
    }
    if (received < options.bytes) throw new Error("it was cut off");
    return new Blob(parts);
  } catch (error) {
    const cause = messageOf(stall.signal.reason ?? error);
    throw new Error(`could not download ${url.pathname}: ${cause}`);
  } finally {
    clearTimeout(timer);
    stall.abort(); // ends a body that was left unread
  }
}
