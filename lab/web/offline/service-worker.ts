// Offline use, and cross-origin isolation on hosts that send no such headers.
// Every file but index.html has a hash in its path, so a cached one never goes stale.

/** The start of the SHA-256 of each file of this deployment, by path. The site builder defines it. */
declare const HASHES: Record<string, string>;

interface Lasting extends Event {
  waitUntil(work: Promise<unknown>): void;
}
interface Events {
  install: Lasting;
  activate: Lasting;
  fetch: Lasting & { request: Request; respondWith(response: Promise<Response>): void };
  message: Lasting & MessageEvent<KeepRequest>;
}
// The DOM's and the workers' type libraries cannot be used together.
declare const self: {
  registration: { scope: string };
  clients: { claim(): Promise<void>; matchAll(): Promise<unknown[]> };
  skipWaiting(): Promise<void>;
  addEventListener<K extends keyof Events>(type: K, listener: (event: Events[K]) => void): void;
};

export interface KeepRequest {
  /** The URL of the page's script, which tells its deployment. */
  script: string;
  /** What the page has fetched. */
  used: string[];
}

const INDEX = "index.html";
const INDEX_WAIT_MS = 4000;
/** Large, and wanted by few: kept only once used. */
const ON_DEMAND = /^data\/|\/numpy-/;
const { scope } = self.registration;
const openCache = () => caches.open(`depthlab ${scope}`);

function pathOf(url: string): string {
  return url.split(/[?#]/)[0].slice(scope.length) || INDEX;
}

async function store(path: string, body: Blob, headers: Headers): Promise<void> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await body.arrayBuffer()));
  const hex = Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
  if (!hex.startsWith(HASHES[path])) throw new Error(`${path} is not of this deployment`);
  const type = { "Content-Type": headers.get("Content-Type") ?? "" };
  await (await openCache()).put(scope + path, new Response(body, { headers: type }));
}

function cached(path: string): Promise<Response | undefined> {
  return openCache()
    .then((cache) => cache.match(scope + path))
    .catch(() => undefined);
}

/** The body is copied as it passes, so that progress shows and cancelling ends the download. */
async function fetchAndStore(event: Events["fetch"], path: string): Promise<Response> {
  const response = await fetch(event.request);
  if (response.status !== 200 || !response.body || !(path in HASHES)) return response;
  const parts: BlobPart[] = [];
  const copying = new TransformStream<Uint8Array<ArrayBuffer>>({
    transform(part, output) {
      parts.push(part);
      output.enqueue(part);
    },
    flush: () => store(path, new Blob(parts), response.headers).catch(() => {}),
  });
  return new Response(response.body.pipeThrough(copying), response);
}

/** The network's index.html is preferred: that is how a new deployment arrives. */
async function freshIndex(event: Events["fetch"]): Promise<Response> {
  const [fresh, kept] = [fetchAndStore(event, INDEX), await cached(INDEX)];
  if (!kept) return fresh;
  const late = new Promise<Response>((resolve) => setTimeout(resolve, INDEX_WAIT_MS, kept));
  const usable = (response: Response) => (response.status >= 400 ? kept : response);
  return Promise.race([fresh.then(usable, () => kept), late]);
}

function isolated(response: Response): Response {
  if (!response.status) return response; // a redirect
  // WebKit revalidates a worker's script through here, and gives the 304 a body that it then refuses.
  const result = new Response(response.status === 304 ? null : response.body, response);
  result.headers.set("Cross-Origin-Opener-Policy", "same-origin");
  result.headers.set("Cross-Origin-Embedder-Policy", "require-corp");
  return result;
}

/** Rejects unless the page can then work offline. */
async function keep({ script, used }: KeepRequest): Promise<void> {
  if (!(pathOf(script) in HASHES)) throw new Error("the page is of another deployment");
  const wanted = new Set(used.map(pathOf));
  const missing = Object.keys(HASHES).filter((path) => wanted.has(path) || !ON_DEMAND.test(path));
  // The index comes last, so that the one in the cache has its scripts there too.
  for (const path of [...missing.filter((each) => each !== INDEX), INDEX]) {
    if (path !== INDEX && (await cached(path))) continue;
    const response = await fetch(scope + path);
    await store(path, await response.blob(), response.headers);
  }
  // Another tab may still be running an earlier deployment.
  if ((await self.clients.matchAll()).length > 1) return;
  const cache = await openCache();
  for (const { url } of await cache.keys()) if (!(pathOf(url) in HASHES)) await cache.delete(url);
}

self.addEventListener("install", (event) => event.waitUntil(self.skipWaiting()));
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("message", (event) => {
  const answer = (kept: boolean) => event.ports[0].postMessage(kept);
  event.waitUntil(
    keep(event.data).then(
      () => answer(true),
      () => answer(false),
    ),
  );
});

self.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method !== "GET" || !request.url.startsWith(scope)) return;
  const path = pathOf(request.url);
  const answer = async () =>
    path === INDEX ? freshIndex(event) : ((await cached(path)) ?? fetchAndStore(event, path));
  event.respondWith(answer().then(isolated));
});
