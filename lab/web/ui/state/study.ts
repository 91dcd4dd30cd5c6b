// The chosen study file, as Python reads it.
import type { Spec } from "../../generated/core";
import { MAX_STUDY_BYTES, type StudyOutline } from "../../generated/page";
import { python } from "../../python/python";
import { readText } from "../parts/read";
import { knownManifest, type Setup, setup, update } from "./setup";
import { asyncComputed } from "./task";
import { toToml } from "./toml";

export interface Study extends StudyOutline {
  /** Where it is a built-in study, unchanged: its name. */
  builtin: string;
}

export async function studyOf({ study, study_file, study_seeds }: Setup): Promise<Study> {
  if (!study && !study_file) throw new Error("open a study file, or choose a built-in study");
  if (!Number.isInteger(study_seeds)) throw new Error("seeds: choose a whole number");
  const args = [study, study_file, study_seeds];
  const outline = await python.call<StudyOutline>("depthlab.page.studies.outline", args);
  if (outline.reseeded) return { ...outline, text: toToml(outline.reseeded), builtin: "" };
  return { ...outline, builtin: study };
}

export const study = asyncComputed(
  () => {
    const { plan, study, study_file, study_seeds } = setup.value;
    return plan === "study" && JSON.stringify([study, study_file, study_seeds]);
  },
  () => studyOf(setup.value),
);

/** Why the page cannot train these, or "". */
export function trainerOnly(specs: Spec[]): string {
  if (specs.some((spec) => spec.architecture === "cnn")) {
    return "This study trains convolutional networks, which only the PyTorch trainer does.";
  }
  const missing = specs.find((spec) => !knownManifest(spec.dataset));
  return missing
    ? `This study reads the dataset ${missing.dataset}, which is not in the page.`
    : "";
}

export async function openStudyFile(file: File): Promise<void> {
  const study_file = await readText(file, "a study file", MAX_STUDY_BYTES);
  update({ plan: "study", study: "", study_file, study_seeds: 0 });
}
