// A finished run's checkpoint as safetensors, ONNX or PyTorch code.
import { useSignal } from "@preact/signals";
import { messageOf } from "../../errors";
import type { RunProps } from "../panels";
import { Check } from "../parts/controls";
import { saveFile } from "../parts/save";
import { epochOf, type ModelKind, modelFile } from "./models";
import "./own.css";

export function ModelDownloads({ record, endpoint, weights }: RunProps) {
  const ticked = useSignal<number[]>([]);
  const busy = useSignal(false);
  const problem = useSignal("");
  const { spec } = record;
  const branches = spec.residual ? spec.drop.map((_, index) => index + 1) : [];
  const removed = branches.filter((branch) => ticked.value.includes(branch));
  const epoch = epochOf(record, endpoint);

  async function download(kind: ModelKind) {
    [busy.value, problem.value] = [true, ""];
    const without = kind === "onnx" && removed.length ? `-without-${removed.join("-")}` : "";
    const stem = `${record.arm || "run"}-${spec.seed}-${endpoint}${without}`;
    const name = kind === "py" ? "network" : stem.replace(/[^\p{L}\p{N}.]+/gu, "-");
    try {
      const file = await modelFile(kind, record, endpoint, await weights(endpoint), removed);
      saveFile(`${name}.${kind}`, file);
    } catch (error) {
      problem.value = messageOf(error);
    } finally {
      busy.value = false;
    }
  }

  const button = (kind: ModelKind, title: string) => (
    <button type="button" disabled={busy.value} onClick={() => download(kind)}>
      {title}
    </button>
  );
  const toggle = (branch: number) => {
    ticked.value = branches.filter((each) => removed.includes(each) !== (each === branch));
  };
  return (
    <div class="stack">
      <p class="muted" role="status">
        {busy.value ? "Preparing the file…" : `The ${endpoint} checkpoint, after epoch ${epoch}.`}
      </p>
      <div class="own-formats">
        <div class="stack">
          <div class="row">
            {button("safetensors", "Weights (.safetensors)")}
            {button("py", "PyTorch code")}
          </div>
          <p class="muted">
            The weights load into that module with <code>load_state_dict</code>. Drop them on this
            page to inspect them again.
          </p>
        </div>
        <div class="stack">
          <div class="row">
            {button("onnx", "ONNX")}
            {branches.length > 0 && (
              <fieldset class="own-branches row" aria-label="Branches to remove">
                without branch
                {branches.map((branch) => (
                  <Check
                    key={branch}
                    label={`${branch}`}
                    checked={removed.includes(branch)}
                    onChange={() => toggle(branch)}
                  />
                ))}
              </fieldset>
            )}
          </div>
          <p class="muted">Takes raw pixels or features, in batches of any size.</p>
        </div>
      </div>
      {problem.value && (
        <p class="error" role="alert">
          {problem.value}
        </p>
      )}
    </div>
  );
}
