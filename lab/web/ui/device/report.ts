// A device check as plain text, to paste into a bug report.
import { SOURCE_HASH, TOLERANCE, VERSION } from "../../generated/core";
import type { EngineCheck } from "../../pool/survey";
import type { Network } from "../../run/network";
import { engineName, stepText } from "./format";

export function networkText({ layers, batchSize }: Network): string {
  const widths = [layers[0].inputs, ...layers.map((layer) => layer.outputs)];
  return `widths ${widths.join("-")}, batch ${batchSize}`;
}

export function parityText({ parity }: EngineCheck): string {
  if (!parity) return "not run";
  const { tensors, failures, worstValue, worstNorm } = parity;
  const verdict = failures
    ? `${failures} of ${tensors} tensors differ`
    : `${tensors} tensors match`;
  return `${verdict}; worst error ${worstValue.toExponential(1)}, in norm ${worstNorm.toExponential(1)}`;
}

export function reportText(network: Network, checks: EngineCheck[]): string {
  const threads = crossOriginIsolated ? "with" : "without";
  return [
    `Depth Lab ${VERSION} (${SOURCE_HASH.slice(0, 12)}): device check`,
    navigator.userAgent,
    `${navigator.hardwareConcurrency} logical cores, ${threads} shared memory`,
    `Network: ${networkText(network)}`,
    `Limits: ${TOLERANCE.value} in a value, ${TOLERANCE.norm} in norm`,
    ...checks.flatMap((check) => [
      "",
      `${engineName(check.backend)}: ${check.passed ? "passed" : "failed"} (${check.reason})`,
      ...(check.adapter ? [`  Adapter: ${check.adapter}`] : []),
      `  Parity: ${parityText(check)}`,
      `  Step: ${stepText(check.step_ms)}`,
      ...(check.readBackMs ? [`  Read-back: ${stepText(check.readBackMs)}`] : []),
    ]),
  ].join("\n");
}
