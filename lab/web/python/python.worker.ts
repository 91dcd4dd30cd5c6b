// Pyodide, with the `depthlab` package, from the site's own origin.
import { expose, type Remote, releaseProxy, transfer } from "comlink";
import type { loadPyodide } from "pyodide";
import { PYODIDE_FOLDER } from "../generated/page";
import type { Parcel } from "./parcel";

export type Invoke = (callback: number, args: Parcel) => Promise<Parcel>;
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

  async call(number: number, name: string, args: Parcel, packages: string[], invoke: Invoke) {
    const { pyodide, calls } = await booted;
    try {
      const missing = () => packages.filter((each) => !(each in pyodide.loadedPackages));
      if (missing().length) await pyodide.loadPackage(missing(), { messageCallback() {} });
      if (missing().length) throw new Error(`could not download ${missing().join(", ")}`);
      const callback = (index: number, values: Packed) => invoke(index, sent(values)).then(opened);
      const parcel = await opened(args);
      if (cancelled.has(number)) throw new Error("stopped on request");
      return sent(await calls.call(number, name, parcel, callback));
    } finally {
      cancelled.delete(number);
      (invoke as Remote<Invoke>)[releaseProxy]();
    }
  },

  async cancel(number: number) {
    cancelled.add(number);
    (await booted).calls.cancel(number);
  },
};

export type PythonApi = typeof api;
expose(api);
