// Pyodide, with the `depthlab` package, from the site's own origin.
import { expose, type Remote, releaseProxy, transfer } from "comlink";
import type { loadPyodide } from "pyodide";
import { PYODIDE_FOLDER } from "../generated/page";
import type { Parcel } from "./parcel";

/** The page's end of one call's callbacks. */
export interface Callbacks {
  invoke(index: number, args: Parcel): Promise<Parcel>;
  /** Does nothing, and so answers once the page has received every callback before it. */
  flush(): void;
}

type Packed = [json: string, attachments: Uint8Array[]];

async function boot() {
  const indexURL = new URL(`../${PYODIDE_FOLDER}/`, import.meta.url).href;
  const archive = fetch(new URL("depthlab.zip", import.meta.url));
  const loader: { loadPyodide: typeof loadPyodide } = await import(`${indexURL}pyodide.mjs`);
  const pyodide = await loader.loadPyodide({ indexURL, packages: ["msgspec"] });
  const response = await archive;
  if (!response.ok) throw new Error(`depthlab.zip: the server answered ${response.status}`);
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  pyodide.unpackArchive(await response.arrayBuffer(), "zip", { extractDir });
  return { pyodide, calls: pyodide.pyimport("depthlab.page.calls") };
}

const booted = boot();
const cancelled = new Set<number>();

/** Files are read here, so that the page's thread never holds their bytes. */
async function opened({ json, attachments }: Parcel): Promise<Parcel> {
  const read = async (each: Uint8Array | Blob) =>
    each instanceof Blob ? new Uint8Array(await each.arrayBuffer()) : each;
  return { json, attachments: await Promise.all(attachments.map(read)) };
}

function sent([json, attachments]: Packed): Parcel {
  const buffers = attachments.map((bytes) => bytes.buffer as ArrayBuffer);
  return transfer({ json, attachments }, buffers);
}

const api = {
  ready: async () => void (await booted),

  async call(number: number, name: string, args: Parcel, packages: string[], end: Callbacks) {
    const page = end as unknown as Remote<Callbacks>;
    let called = false;
    const { pyodide, calls } = await booted;
    try {
      const missing = () => packages.filter((each) => !(each in pyodide.loadedPackages));
      if (missing().length) await pyodide.loadPackage(missing(), { messageCallback() {} });
      if (missing().length) throw new Error(`could not download ${missing().join(", ")}`);
      const callback = (index: number, values: Packed) => {
        called = true;
        return page.invoke(index, sent(values)).then(opened);
      };
      const parcel = await opened(args);
      if (cancelled.has(number)) throw new Error("stopped on request");
      return sent(await calls.call(number, name, parcel, callback));
    } finally {
      cancelled.delete(number);
      // Callbacks have a port of their own, so the result could otherwise overtake the last ones.
      if (called) await page.flush();
      page[releaseProxy]();
    }
  },

  async cancel(number: number) {
    cancelled.add(number);
    (await booted).calls.cancel(number);
  },
};

export type PythonApi = typeof api;
expose(api);
