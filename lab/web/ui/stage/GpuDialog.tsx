import { BUILTIN_DATASETS } from "../../generated/core";
import { Copyable, Dialog } from "../parts/Dialog";
import { saveFile } from "../parts/save";
import { work } from "../state/estimate";
import { design, studyFileOf } from "../state/plans";
import { study } from "../state/study";

const FILE = "study.toml";

export function GpuCommand() {
  const builtin = study.value.value?.builtin;
  const command = `depthlab-train ${builtin || FILE} --out results/${builtin || "study"} --device cuda`;
  return <Copyable label="Command" rows={2} text={command} />;
}

export function GpuDialog({ onClose }: { onClose(): void }) {
  const adHoc = design.value.value;
  const text = adHoc ? studyFileOf(adHoc) : (study.value.value?.text ?? "");
  const datasets = new Set(work.value?.map((each) => each.spec.dataset));
  const files = [...datasets].filter((name) => !Object.hasOwn(BUILTIN_DATASETS, name));
  return (
    <Dialog title="Run this on a GPU" onClose={onClose}>
      <p>
        The PyTorch trainer runs the same study from the same seeds. Import its results folder under
        Runs to see the findings here.
      </p>
      <GpuCommand />
      {files.length > 0 && (
        <p class="notice">
          The trainer looks for the dataset file {files.join(", ")} beside the study. Make it with{" "}
          <code>depthlab data</code>, or download it from your own data in this page.
        </p>
      )}
      <Copyable label="Study file" rows={14} text={text} />
      <div class="row">
        <button type="button" class="primary" onClick={() => saveFile(FILE, new Blob([text]))}>
          Download {FILE}
        </button>
      </div>
    </Dialog>
  );
}
