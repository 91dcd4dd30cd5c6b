import { useId, useRef, useState } from "preact/hooks";
import { LIMITS, PRESETS } from "../../generated/core";
import { Field, Segments } from "../parts/controls";
import { presetOf } from "../state/plans";
import { setup, update, withWidths } from "../state/setup";
import { described } from "../terms";
import { faultyField } from "./fields";

/** One more than the limit is kept, so that too many are refused and not cut off. */
function parseWidths(text: string): number[] {
  return text
    .split(/[\s,]+/)
    .filter(Boolean)
    .slice(0, LIMITS.branches + 2)
    .map(Number);
}

export function NetworkSection() {
  const { hidden } = setup.value;
  const [id, [typed, setTyped]] = [useId(), useState("")];
  // Retyping a width takes a branch away for a moment, which must not cost it its settings.
  const beforeTyping = useRef(setup.value);
  const choose = (widths: number[]) => update(withWidths(widths, setup.value));
  const type = (text: string) => {
    setTyped(text);
    update(withWidths(parseWidths(text), beforeTyping.current));
  };
  return (
    <>
      <Segments
        label="Preset"
        value={presetOf(hidden)}
        options={Object.keys(PRESETS).map((name) => [name, name])}
        onChange={(name) => choose(PRESETS[name as keyof typeof PRESETS])}
      />
      <Field id={id} {...described("hidden")}>
        <input
          id={id}
          type="text"
          autocomplete="off"
          aria-invalid={faultyField.value === "hidden"}
          value={parseWidths(typed).join() === hidden.join() ? typed : hidden.join(" ")}
          onFocus={() => {
            beforeTyping.current = setup.value;
          }}
          onInput={(event) => type(event.currentTarget.value)}
        />
      </Field>
    </>
  );
}
