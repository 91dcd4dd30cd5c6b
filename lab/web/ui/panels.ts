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
  // The visitor's own data and models. This one has the id "own", and gets `dropped` files.
  // Python.
  // Experiments.
  // The device.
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
  // Downloads of the model.
  // How its engine was chosen.
];
