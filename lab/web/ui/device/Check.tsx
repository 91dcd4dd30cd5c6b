// "Check this device": parity and the step timing of every engine.
import { useSignal } from "@preact/signals";
import type { Backend } from "../../engines/engine";
import { checkSpec, specNetwork } from "../../lab";
import { BACKENDS } from "../../pool/choose";
import { usableCores } from "../../pool/pool";
import { checkEngine, type EngineCheck } from "../../pool/survey";
import type { Network } from "../../run/network";
import { activeSession } from "../state/session";
import { baseSpec } from "../state/setup";
import { engineName, sentence, stepText } from "./format";
import { networkText, parityText, reportText } from "./report";
import "./device.css";

export function Check() {
  const network = useSignal<Network | null>(null);
  const checks = useSignal<EngineCheck[]>([]);
  const pending = network.value && BACKENDS[checks.value.length];
  // The check and the runs would spoil each other's timings.
  const blocked = Boolean(pending || activeSession.value);

  async function start() {
    if (blocked) return;
    const checked = specNetwork(baseSpec.value ?? checkSpec({}));
    [network.value, checks.value] = [checked, []];
    for (const backend of BACKENDS) {
      const check = await checkEngine(backend, checked, usableCores());
      checks.value = [...checks.value, check];
    }
  }

  return (
    <div class="stack engines">
      <p>
        Runs each engine against PyTorch's answers, then times a training step of the network that
        you have set up. Nothing leaves this device.
      </p>
      <div class="row">
        <button type="button" class="primary" aria-disabled={blocked} onClick={start}>
          Check this device
        </button>
        <span class="muted" role="status">
          {statusText(pending, network.value)}
        </span>
      </div>
      {checks.value.length > 0 && <Results checks={checks.value} />}
      {network.value && !pending && <Report text={reportText(network.value, checks.value)} />}
    </div>
  );
}

function statusText(pending: Backend | null | undefined, network: Network | null): string {
  if (pending) return `Checking ${engineName(pending)}…`;
  if (activeSession.value) return "The check has to wait until the training has ended.";
  return network ? `Timed at ${networkText(network)}.` : "";
}

function Results({ checks }: { checks: EngineCheck[] }) {
  return (
    <ul class="checks" aria-label="Engines on this device">
      {checks.map((check) => (
        <li key={check.backend}>
          <h3>
            {engineName(check.backend)}{" "}
            <span class={check.passed ? "passed" : "failed"}>
              {check.passed ? "Passed" : "Cannot be used"}
            </span>
          </h3>
          {check.passed ? (
            <p>
              <strong class="step">{stepText(check.step_ms)}</strong> a step
            </p>
          ) : (
            <p>{sentence(check.reason)}.</p>
          )}
          {check.parity && <p class="muted">{parityText(check)}</p>}
          {check.adapter && <p class="muted">{check.adapter}</p>}
          {check.software && (
            <p>No real GPU is behind it, so the automatic choice leaves it out.</p>
          )}
        </li>
      ))}
    </ul>
  );
}

function Report({ text }: { text: string }) {
  const copied = useSignal<boolean | null>(null);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      copied.value = true;
    } catch {
      // Plain HTTP has no clipboard, and a browser may refuse it.
      copied.value = false;
    }
  }
  return (
    <>
      <div class="row">
        <button type="button" onClick={copy}>
          Copy the result
        </button>
        <span class="muted" role="status">
          {copied.value === true && "Copied."}
          {copied.value === false && "The browser refused. Select the text below and copy it."}
        </span>
      </div>
      {copied.value === false && <textarea readOnly rows={12} aria-label="Result" value={text} />}
    </>
  );
}
