import { STUDY_TITLES } from "../../generated/page";
import { NumberField, Select } from "../parts/controls";
import { FileButton } from "../parts/FileButton";
import { Help } from "../parts/Help";
import { attempt } from "../state/notices";
import { PLANS, type PlanKind, setup, update } from "../state/setup";
import { openStudyFile, study } from "../state/study";
import { described, SETTINGS } from "../terms";
import { NumberSetting } from "./fields";

export function PlanSection() {
  const { plan, rates, study_seeds } = setup.value;
  const names: Record<PlanKind, string> = {
    compare: "Compare with baseline",
    single: "One model",
    ladder: "Add branches in turn",
    subsets: `All ${2 ** rates.length} subsets`,
    study: "A study file",
  };
  return (
    <>
      <div class="columns wide-first">
        <Select
          {...described("plan")}
          value={plan}
          options={PLANS.map((kind) => [kind, names[kind]])}
          onChange={(plan) => update({ plan })}
        />
        {plan === "study" ? (
          <NumberField
            {...described("study_seeds")}
            min={1}
            placeholder={study_seeds ? "" : String(study.value.value?.seeds ?? "")}
            value={study_seeds || Number.NaN}
            onChange={(count) => update({ study_seeds: count || 0 })}
          />
        ) : (
          <NumberSetting field="seeds" />
        )}
      </div>
      {plan === "ladder" && <Order />}
      {plan === "study" && <StudyChoice />}
    </>
  );
}

function Order() {
  const { order } = setup.value;
  const [label, help] = SETTINGS.order;
  const swap = (a: number, b: number) =>
    update({ order: order.map((branch) => (branch === a ? b : branch === b ? a : branch)) });
  return (
    <div class="field">
      <span class="label">
        {label} <Help about={label} text={help} />
      </span>
      <div class="branches">
        {order.map((branch, place) => (
          <select
            aria-label={`Branch added at step ${place + 1}`}
            value={branch}
            onChange={(event) => swap(branch, Number(event.currentTarget.value))}
          >
            {order.map((_, index) => (
              <option>{index + 1}</option>
            ))}
          </select>
        ))}
      </div>
    </div>
  );
}

function StudyChoice() {
  const own: Array<[string, string]> =
    setup.value.study_file || !setup.value.study ? [["", "Your file"]] : [];
  return (
    <>
      <Select
        label="Study"
        help="A TOML file of arms and seeds, with a tuning stage if it has one. The same file runs on a GPU."
        value={setup.value.study}
        options={[...Object.entries(STUDY_TITLES), ...own]}
        onChange={(study) => update({ study, study_seeds: 0 })}
      />
      <FileButton
        accept=".toml"
        onFiles={([file]) => attempt(`open ${file.name}`, () => openStudyFile(file))}
      >
        Open a study file…
      </FileButton>
    </>
  );
}
