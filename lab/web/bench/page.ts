// The benchmark's page: it holds one contender, which depthlab/bench drives.
import { wrap } from "comlink";
import type { ContenderApi } from "./contender.entry";

const worker = new Worker(new URL("contender.js", import.meta.url), { type: "module" });
Object.assign(globalThis, { contender: wrap<ContenderApi>(worker) });
