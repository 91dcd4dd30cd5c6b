// The parts of the page that are fetched when first shown. Adding one is adding a row.
import type { ComponentType } from "preact";
import type { RunRecord } from "../generated/core";
import type { Endpoint } from "../run/job";

export interface Panel<Props = object> {
  /** Names it in links: `#panel=id`. */
  id: string;
  title: string;
  load(): Promise<ComponentType<Props>>;
}

/** Tabs below the findings, after Runs and Inspect. One stays mounted once it has been opened. */
export const TOOLS: Panel[] = [
  // It gets the `dropped` files.
  { id: "own", title: "Your data", load: async () => (await import("./own/OwnData")).OwnData },
  {
    id: "python",
    title: "Python",
    load: async () => (await import("./python/PythonPanel")).PythonPanel,
  },
  {
    id: "coordinate-check",
    title: "Coordinate check",
    load: async () => (await import("./experiments/CoordinateCheckPanel")).CoordinateCheckPanel,
  },
  {
    id: "finite-sum",
    title: "Finite sum",
    load: async () => (await import("./experiments/FiniteSumPanel")).FiniteSumPanel,
  },
  { id: "device", title: "Device", load: async () => (await import("./device/Check")).Check },
];

export interface RunProps {
  record: RunRecord;
  /** The checkpoint on show. */
  endpoint: Endpoint;
  /** Rejects, with the reason, if the weights were not kept. */
  weights(endpoint: Endpoint): Promise<Float32Array>;
}

/** Folded sections in the details of the inspected run. */
export const RUN_DETAILS: Array<Panel<RunProps>> = [
  {
    id: "model",
    title: "Download the model",
    load: async () => (await import("./own/ModelDownloads")).ModelDownloads,
  },
  {
    id: "engine",
    title: "How its engine was chosen",
    load: async () => (await import("./device/Attempts")).Attempts,
  },
];
