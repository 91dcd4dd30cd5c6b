import * as lab from "./lab";
import "./ui/styles/base.css";
import { python } from "./python/python";

Object.assign(globalThis, { depthlab: lab, python });
