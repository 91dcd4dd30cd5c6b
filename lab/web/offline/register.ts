// The page's side of the service worker, which plain HTTP and some private windows do not have.
import { signal } from "@preact/signals";
import type { KeepRequest } from "./service-worker";

/** Whether all that the page has used so far is kept for use without a network. */
export const offlineReady = signal(false);
let requests = 0;

export function registerServiceWorker(): void {
  const { serviceWorker } = navigator;
  serviceWorker?.register(new URL("../service-worker.js", import.meta.url)).catch(() => {});
  serviceWorker?.addEventListener("controllerchange", () => requests && keepOffline());
}

/** Have the rest of the site fetched and kept. A visitor who runs nothing is spared that. */
export function keepOffline(): void {
  const request = ++requests;
  navigator.serviceWorker?.ready.then(({ active }) => {
    const used = performance.getEntriesByType("resource").map((entry) => entry.name);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = (event) => {
      if (request === requests) offlineReady.value = event.data;
    };
    active?.postMessage({ script: import.meta.url, used } satisfies KeepRequest, [port2]);
  });
}
