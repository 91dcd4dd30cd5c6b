// Controls that are tied to one field of the set-up, with the limits of its schema.
import { computed } from "@preact/signals";
import { FIELD_SCHEMAS } from "../../generated/core";
import { Check, NumberField, Select } from "../parts/controls";
import { design } from "../state/plans";
import { type Setup, setup, update } from "../state/setup";
import { described, type SETTINGS } from "../terms";

type FieldOf<T> = {
  [F in keyof typeof SETTINGS]: Setup[F] extends T ? F : never;
}[keyof typeof SETTINGS];

interface Schema {
  type?: string;
  minimum?: number;
  exclusiveMinimum?: number;
  maximum?: number;
  exclusiveMaximum?: number;
  enum?: string[];
}

function schemaOf(field: string): Schema {
  return (FIELD_SCHEMAS as Record<string, Schema>)[field] ?? { type: "integer", minimum: 1 };
}

/** A spec's errors begin with the name of their field. */
export const faultyField = computed(() => design.value.error.split(":")[0]);

export function NumberSetting({ field }: { field: FieldOf<number> }) {
  const { type, minimum, exclusiveMinimum, maximum, exclusiveMaximum } = schemaOf(field);
  return (
    <NumberField
      {...described(field)}
      value={setup.value[field]}
      onChange={(value) => update({ [field]: value })}
      min={minimum ?? exclusiveMinimum}
      max={maximum ?? exclusiveMaximum}
      step={type === "integer" ? 1 : "any"}
      invalid={faultyField.value === field}
    />
  );
}

export function ChoiceSetting({ field, values }: { field: FieldOf<string>; values?: string[] }) {
  return (
    <Select
      {...described(field)}
      value={setup.value[field]}
      options={(values ?? schemaOf(field).enum ?? []).map((value) => [value, value])}
      onChange={(value) => update({ [field]: value })}
    />
  );
}

export function SwitchSetting({ field }: { field: FieldOf<boolean> }) {
  const onChange = (value: boolean) => update({ [field]: value });
  return <Check {...described(field)} checked={setup.value[field]} onChange={onChange} />;
}
