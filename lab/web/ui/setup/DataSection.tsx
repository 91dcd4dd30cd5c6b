import type { Manifest } from "../../generated/core";
import { plural, whole } from "../format";
import { TOOLS } from "../panels";
import { NumberField, Select } from "../parts/controls";
import { isImage, Thumb } from "../parts/Thumb";
import { datasetNames } from "../state/datasets";
import { preview } from "../state/preview";
import { chooseDataset, manifest, setup, update, wholePools } from "../state/setup";
import { openPanel } from "../state/view";
import { described } from "../terms";
import { faultyField } from "./fields";

const POOLS = ["train", "validation", "test"] as const;

export function DataSection() {
  const [{ dataset }, names, chosen] = [setup.value, datasetNames.value, manifest.value];
  const options = names.map((name): [string, string] => [name, name]);
  return (
    <>
      <div class="columns bottom">
        <Select
          {...described("dataset")}
          value={dataset}
          options={chosen ? options : [...options, [dataset, `${dataset} (not here)`]]}
          onChange={(name) => chooseDataset(name)}
        />
        {TOOLS.some((tool) => tool.id === "own") && (
          <button type="button" onClick={() => openPanel("own")}>
            Your own data…
          </button>
        )}
      </div>
      {chosen && <Preview />}
      {chosen && <Sizes chosen={chosen} />}
    </>
  );
}

function Preview() {
  const { value, error } = preview.value;
  if (error) {
    return (
      <p class="error">
        No preview: {error}.{" "}
        <button type="button" class="link" onClick={preview.retry}>
          Try again
        </button>
      </p>
    );
  }
  return (
    <div class="preview">
      {value &&
        Array.from(value.labels, (label, index) => (
          <Thumb {...value} index={index} label={`Training example of ${value.classes[label]}`} />
        ))}
    </div>
  );
}

function Sizes({ chosen }: { chosen: Manifest }) {
  const { shape, classes, pools } = chosen;
  const sizes = POOLS.map((name) => whole(pools[name].size)).join(" / ");
  const example = isImage(shape) ? `${shape[0]} × ${shape[1]} images` : plural(shape[0], "feature");
  return (
    <>
      <div class="columns">
        {POOLS.map((name) => {
          const field = `${name}_size` as const;
          return (
            <NumberField
              {...described(field)}
              value={setup.value[field]}
              onChange={(size) => update({ [field]: size })}
              min={0}
              max={pools[name].size}
              step={pools[name].step}
              invalid={faultyField.value === field}
            />
          );
        })}
      </div>
      <p class="muted small">
        {example}, {plural(classes.length, "class", "classes")}.{" "}
        <button type="button" class="link" title={sizes} onClick={() => update(wholePools(chosen))}>
          Use the whole pools
        </button>
      </p>
    </>
  );
}
