import type { Spec } from "../../generated/core";
import { HISTORICAL_RECIPE } from "../../generated/page";
import { specNetwork } from "../../lab";
import { BACKEND_CHOICES } from "../../pool/choose";
import { short } from "../format";
import { Check } from "../parts/controls";
import { DataTable } from "../parts/DataTable";
import { baseSpec, DEFAULT_SETUP, setup, update } from "../state/setup";
import { TERMS } from "../terms";
import { ChoiceSetting, NumberSetting, SwitchSetting } from "./fields";

export function BackendSetting() {
  return <ChoiceSetting field="backend" values={BACKEND_CHOICES} />;
}

export function TrainingSection() {
  return (
    <div class="columns">
      <NumberSetting field="lr" />
      <NumberSetting field="epochs" />
      <NumberSetting field="batch_size" />
    </div>
  );
}

const RECIPE_FIELDS = Object.keys(HISTORICAL_RECIPE) as Array<keyof typeof HISTORICAL_RECIPE>;
const WITHOUT_RECIPE = Object.fromEntries(RECIPE_FIELDS.map((each) => [each, DEFAULT_SETUP[each]]));

export function MoreSection() {
  return (
    <>
      <div class="columns">
        <NumberSetting field="seed" />
        <BackendSetting />
      </div>
      <div class="columns">
        <NumberSetting field="momentum" />
        <NumberSetting field="shrinkage" />
      </div>
      <div class="columns">
        <ChoiceSetting field="loss" />
        <ChoiceSetting field="sampler" />
      </div>
      <div class="columns">
        <ChoiceSetting field="parameterization" />
        <NumberSetting field="evaluate_every" />
      </div>
      {baseSpec.value && <Layers spec={baseSpec.value} />}
      <div class="arms">
        <Check
          label="The historical recipe"
          help={TERMS.historical}
          checked={RECIPE_FIELDS.every((field) => setup.value[field] === HISTORICAL_RECIPE[field])}
          onChange={(on) => update(on ? HISTORICAL_RECIPE : WITHOUT_RECIPE)}
        />
        <SwitchSetting field="raw_pixels" />
        <SwitchSetting field="head_relu" />
        <SwitchSetting field="drop_last" />
      </div>
    </>
  );
}

/** A layer computes g (w x + b). Engines need only g · σ and g² · c, which leaves g to the name. */
function multiplier(name: Spec["parameterization"], scale: number, rate: number): number {
  if (name === "ntp" || name === "mfp") return scale;
  return name === "mup" ? Math.sqrt(rate) : 1;
}

function Layers({ spec }: { spec: Spec }) {
  const { layers } = specNetwork({ ...spec, lr: 1 });
  const rows = layers.map(({ scale, lr }, index) => {
    const g = multiplier(spec.parameterization, scale, lr);
    const name = index === 0 ? "Stem" : index === layers.length - 1 ? "Head" : `Branch ${index}`;
    return [name, short(scale / g, 3), short(g, 3), short(lr / g ** 2, 3)];
  });
  const initial = spec.parameterization === "standard" ? "Initial ±" : "Initial SD";
  const columns = ["Layer", initial, "Multiplier", "Rate ×"];
  return (
    <DataTable table={{ id: "layers", title: "Each layer's scales", columns, rows }} untitled />
  );
}
