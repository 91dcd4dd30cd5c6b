// Finding a run's data in the page. A name proves nothing: in a record from elsewhere it is a
// path, and here it may since have been given to other data.
import {
  BUILTIN_DATASETS,
  type DataShape,
  type Manifest,
  type RunRecord,
} from "../../generated/core";
import { examples, manifestOf } from "../../lab";
import { sha256 } from "../../sha256";
import { datasetNames } from "../state/datasets";

/** The datasets with this shape and these classes. The one called `name` is first. */
export function datasetsLike(name: string, { shape, classes }: DataShape): string[] {
  const wanted = JSON.stringify([shape, classes]);
  return datasetNames.value
    .filter((each) => JSON.stringify([manifestOf(each).shape, manifestOf(each).classes]) === wanted)
    .sort((a, b) => Number(b === name) - Number(a === name));
}

/** The dataset that it was trained on, whose preprocessing goes into a model's file. */
export async function trainingData({ spec, data, hashes }: RunRecord): Promise<Manifest> {
  if (Object.hasOwn(BUILTIN_DATASETS, spec.dataset)) return manifestOf(spec.dataset);
  for (const name of datasetsLike(spec.dataset, data)) {
    const manifest = manifestOf(name);
    const { train, validation } = manifest.pools;
    if (spec.train_size > train.size || spec.validation_size > validation.size) continue;
    const trained = await examples(name, "train", spec.train_size);
    const validated = await examples(name, "validation", spec.validation_size);
    const used = await sha256(new TextEncoder().encode(trained.hash + validated.hash));
    if (used === hashes.data) return manifest;
  }
  throw new Error(
    `The file needs the preprocessing of ${spec.dataset}, as it was trained on. ` +
      "Add that dataset to the page again.",
  );
}
