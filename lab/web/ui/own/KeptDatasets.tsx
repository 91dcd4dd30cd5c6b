// The datasets that the visitor has added.
import { useSignal } from "@preact/signals";
import { manifestOf } from "../../data/library";
import { BUILTIN_DATASETS } from "../../generated/core";
import { python } from "../../python/python";
import { whole } from "../format";
import { saveFile } from "../parts/save";
import { datasetFiles, datasetNames, forgetDataset } from "../state/datasets";
import { baseSpec, chooseDataset } from "../state/setup";
import { describe } from "./describe";

type Attempt = (task: () => Promise<unknown>) => void;

async function download(name: string): Promise<void> {
  const files = await datasetFiles(name);
  const zip = await python.call<Uint8Array<ArrayBuffer>>(
    "depthlab.data.writer.zip_files",
    [files],
    { packages: ["numpy"] },
  );
  saveFile(name, new Blob([zip], { type: "application/octet-stream" }));
}

export function KeptDatasets({ attempt }: { attempt: Attempt }) {
  const names = datasetNames.value.filter((name) => !Object.hasOwn(BUILTIN_DATASETS, name));
  if (!names.length) return null;
  return (
    <section>
      <h3>Kept in this browser</h3>
      <ul class="own-kept">
        {names.map((name) => (
          <Kept key={name} name={name} attempt={attempt} />
        ))}
      </ul>
    </section>
  );
}

function Kept({ name, attempt }: { name: string; attempt: Attempt }) {
  const confirming = useSignal(false);
  const { shape, classes, pools } = manifestOf(name);
  const inUse = baseSpec.value?.dataset === name;
  const toggle = () => {
    confirming.value = !confirming.value;
  };
  return (
    <li>
      <div>
        <strong>{name}</strong> {inUse && <span class="own-badge">In use</span>}
        <p class="muted">
          {describe(shape, classes.length)} {whole(pools.train.size)} to train on,{" "}
          {whole(pools.validation.size)} to validate, {whole(pools.test.size)} to test.
        </p>
      </div>
      {confirming.value ? (
        <div class="row">
          <button type="button" onClick={() => attempt(async () => forgetDataset(name))}>
            Remove from this browser
          </button>
          <button type="button" onClick={toggle}>
            Keep it
          </button>
        </div>
      ) : (
        <div class="row">
          <button type="button" disabled={inUse} onClick={() => chooseDataset(name)}>
            Use
          </button>
          <button type="button" onClick={() => attempt(() => download(name))}>
            Download
          </button>
          <button type="button" onClick={toggle}>
            Remove…
          </button>
        </div>
      )}
    </li>
  );
}
