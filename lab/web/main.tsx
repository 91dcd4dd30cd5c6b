import * as lab from "./lab";
import { startApp } from "./ui/App";

Object.assign(globalThis, { depthlab: lab });

// Programs that drive `depthlab` want no preview, timing or service worker beside their runs.
if (location.hash !== "#headless") startApp();
