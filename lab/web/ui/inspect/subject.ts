// All that can be had of one checkpoint, and the reason for whatever cannot.
import type { Selection } from "../../data/dataset";
import { messageOf } from "../../errors";
import { DEFAULT_SPEC, type Manifest, type RunRecord, type Spec } from "../../generated/core";
import { examples, manifestOf } from "../../lab";
import type { Endpoint } from "../../run/job";
import { nextTask } from "../../run/pacer";
import { withStorage } from "../../storage/client";
import { type RunRow, WEIGHT_BUDGET_BYTES } from "../../storage/types";
import { whole } from "../format";
import { datasetsLike } from "../own/datasetOf";
import type { LoadedModel } from "../state/view";
import { type Answers, answer, type Model } from "./answers";

export interface Subject {
  name: string;
  /** As the export names the run; or the file's name. */
  id: string;
  spec: Spec;
  endpoint: Endpoint;
  shape: number[];
  classes: string[];
  /** A run's key in storage, and its record. */
  stored?: string;
  record?: RunRecord;
  model?: Model;
  /** Absent where the run has no test scores. */
  test?: { labels: number[]; hash: string; answers: Answers };
}

export type TestExamples = Selection & { manifest: Manifest };

export const NO_WEIGHTS =
  "This run's weights are not in this browser. Imported runs come without them, and the " +
  `oldest make way beyond ${WEIGHT_BUDGET_BYTES / 1e6} MB or when storage is full. ` +
  "Train it again, or drop its .safetensors file on the page.";

export function nameOf({ arm, spec }: RunRow): string {
  return `${arm || "run"}, seed ${spec.seed}`;
}

export async function loadRun(row: RunRow, endpoint: Endpoint): Promise<Subject> {
  const [record, outputs, weights] = await withStorage((api) =>
    Promise.all([api.record(row.id), api.outputs(row.id, endpoint), api.weights(row.id, endpoint)]),
  );
  await nextTask(); // taking those in was work enough for one task
  const { spec, data, test } = record;
  const [name, id] = [row.arm || "run", `${row.plan}/${row.name}`];
  const subject: Subject = { name, id, spec, endpoint, stored: row.id, record, ...data };
  if (weights) subject.model = modelOf(subject, weights);
  if (test) {
    const [{ labels, hash }, { predictions, errors, loss }] = [test, test[endpoint]];
    subject.test = { labels, hash, answers: { predictions, errors, loss, outputs } };
  }
  return subject;
}

/** A file holds no scores, so its model is scored here. */
export async function loadFile(file: LoadedModel, signal: AbortSignal): Promise<Subject> {
  const { label, spec, endpoint, weights } = file;
  const { shape, classes, pools } = manifestOf(spec.dataset);
  const size = Math.min(spec.test_size || DEFAULT_SPEC.test_size, pools.test.size);
  const subject = { name: label, id: label, spec, endpoint, shape, classes };
  const model = modelOf(subject, weights);
  const test = await examples(spec.dataset, "test", size, signal);
  const answers = await answer(model, test, allKept(spec), signal);
  return { ...subject, model, test: { labels: Array.from(test.labels), hash: test.hash, answers } };
}

export function allKept(spec: Spec): boolean[] {
  return spec.hidden.slice(1).map(() => true);
}

function modelOf({ spec, shape, classes }: Subject, weights: Float32Array): Model {
  return { spec, weights, inputs: shape.reduce((a, b) => a * b), classes: classes.length };
}

/** The very examples that were scored: from whichever dataset here has their count and hash. */
export async function loadExamples(subject: Subject, signal: AbortSignal): Promise<TestExamples> {
  const { spec, test } = subject;
  const count = test?.labels.length ?? 0;
  let problem = `This page does not hold ${spec.dataset}. Drop its .dlab file here.`;
  for (const name of datasetsLike(spec.dataset, subject)) {
    const manifest = manifestOf(name);
    problem = `The ${whole(count)} that were scored are not those of ${name} in this page.`;
    if (count > manifest.pools.test.size) continue;
    try {
      const found = await examples(name, "test", count, signal);
      const same = found.hash === test?.hash && test.labels.every((l, i) => l === found.labels[i]);
      if (same) return { ...found, manifest };
    } catch (error) {
      throw new Error(`They did not load: ${messageOf(error)}.`);
    }
  }
  throw new Error(problem);
}
