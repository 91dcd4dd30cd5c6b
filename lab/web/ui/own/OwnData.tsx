// The tool for the visitor's own data and models: choose files, preview them, keep the result.
import { useSignal, useSignalEffect } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import { manifestOf } from "../../data/library";
import { messageOf } from "../../errors";
import { RESULTS_MARKS } from "../../generated/own";
import { FileButton } from "../parts/FileButton";
import { datasetNames, keepDataset } from "../state/datasets";
import { chooseDataset } from "../state/setup";
import { importResults } from "../state/transfer";
import { dropped, inspectModel, openPanel } from "../state/view";
import { droppedFiles, pathOf } from "./dropped";
import { ImportView } from "./ImportView";
import { KeptDatasets } from "./KeptDatasets";
import { loadModel } from "./models";
import { type DatasetFiles, ImportSession } from "./session";
import "./own.css";

export function OwnData() {
  const session = useMemo(() => new ImportSession(), []);
  const problem = useSignal("");
  useEffect(() => {
    session.warmUp();
    return () => session.close();
  }, []);

  async function keep({ name, files }: DatasetFiles) {
    await keepDataset(name, files);
    chooseDataset(name);
  }

  /** A study file may name it, so it keeps its own name unless that means other data here. */
  async function addDatasetFile(file: File) {
    const checked = await session.check(file);
    const manifest = JSON.stringify(JSON.parse(await checked.files["manifest.json"].text()));
    const taken = datasetNames.value.includes(file.name);
    const clashes = taken && JSON.stringify(manifestOf(file.name)) !== manifest;
    await keep(clashes ? checked : { ...checked, name: file.name });
  }

  async function take(files: File[]) {
    const ending = (suffix: string) => files.filter((f) => f.name.toLowerCase().endsWith(suffix));
    const [datasets, models] = [ending(".dlab"), ending(".safetensors")];
    if (!files.length) throw new Error("there are no files in it");
    if (RESULTS_MARKS.every((mark) => files.some((file) => file.name === mark))) {
      await importResults(new Map(files.map((file) => [pathOf(file), file])));
      return openPanel("runs");
    }
    if (datasets.length + models.length < files.length) return session.open(files);
    if (session.files.value.length) session.close();
    for (const file of datasets) await addDatasetFile(file);
    for (const file of models) {
      const { spec, weights, checkpoint } = await session.during(
        `Reading ${file.name}`,
        loadModel(file),
      );
      inspectModel({ label: file.name, spec, weights, endpoint: checkpoint });
    }
  }

  function attempt(task: () => Promise<unknown>) {
    problem.value = "";
    task().catch((error) => {
      problem.value = messageOf(error);
    });
  }

  useSignalEffect(() => {
    const drop = dropped.value;
    if (!drop) return;
    dropped.value = null;
    attempt(async () => take(await droppedFiles(drop.files, drop.entries)));
  });

  const finish = async () => {
    const built = await session.build();
    if (!built) return;
    await keep(built);
    session.close();
  };
  const choose = (files: File[]) => attempt(() => take(files));
  const importing = session.files.value.length > 0;
  return (
    <div class="own stack">
      {importing ? (
        <ImportView session={session} onKeep={() => attempt(finish)} />
      ) : (
        <div class="own-drop stack">
          <h3>Drop your data anywhere on this page</h3>
          <p class="muted">
            A CSV table with a label column, images in a folder for each class (zipped or not), NPZ
            or IDX files. Or a .dlab dataset or .safetensors model that you saved earlier.
          </p>
          <div class="row">
            <FileButton multiple onFiles={choose}>
              Choose files
            </FileButton>
            <FileButton folder onFiles={choose}>
              Choose a folder
            </FileButton>
          </div>
          <p class="muted" role="status">
            {session.work.value ? `${session.work.value.text}…` : "Nothing leaves this device."}
          </p>
        </div>
      )}
      {problem.value && (
        <p class="error" role="alert">
          {problem.value}
        </p>
      )}
      {!importing && <KeptDatasets attempt={attempt} />}
    </div>
  );
}
