import * as lab from "./lab";

Object.assign(globalThis, { depthlab: lab });
