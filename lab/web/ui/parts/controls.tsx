// Labelled controls, each with its explanation within reach.
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Help } from "./Help";

interface Labelled {
  label: string;
  help?: string;
}

export function Field({
  id,
  label,
  help,
  children,
}: Labelled & { id: string; children: ComponentChildren }) {
  return (
    <div class="field">
      <span class="label">
        <label for={id}>{label}</label>
        {help && <Help about={label} text={help} />}
      </span>
      {children}
    </div>
  );
}

interface NumberProps {
  /** NaN while the box is empty. */
  value: number;
  onChange(value: number): void;
  min?: number;
  max?: number;
  step?: number | "any";
  invalid?: boolean;
  id?: string;
  "aria-label"?: string;
  placeholder?: string;
  disabled?: boolean;
}

/** It leaves the visitor's text alone for as long as that spells the value. */
export function NumberInput({ value, onChange, invalid, ...rest }: NumberProps) {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    const box = input.current;
    if (box && !Object.is(box.valueAsNumber, value))
      box.value = Number.isNaN(value) ? "" : `${value}`;
  }, [value]);
  return (
    <input
      type="number"
      ref={input}
      aria-invalid={invalid}
      onInput={(event) => onChange(event.currentTarget.valueAsNumber)}
      {...rest}
    />
  );
}

export function NumberField({ label, help, ...rest }: Labelled & NumberProps) {
  const id = useId();
  return (
    <Field {...{ id, label, help }}>
      <NumberInput id={id} {...rest} />
    </Field>
  );
}

interface ChoiceProps<T> extends Labelled {
  value: T;
  options: ReadonlyArray<readonly [value: T, text: string]>;
  onChange(value: T): void;
}

export function Select<T>({ label, help, value, options, onChange }: ChoiceProps<T>) {
  const id = useId();
  return (
    <Field {...{ id, label, help }}>
      <select
        id={id}
        value={String(value)}
        onChange={(e) => onChange(options[e.currentTarget.selectedIndex][0])}
      >
        {options.map(([each, text]) => (
          <option key={String(each)} value={String(each)}>
            {text}
          </option>
        ))}
      </select>
    </Field>
  );
}

/** A few choices side by side. The label is for screen readers. */
export function Segments<T>({ label, value, options, onChange }: ChoiceProps<T>) {
  const name = useId();
  return (
    <div class="segments" role="radiogroup" aria-label={label}>
      {options.map(([each, text]) => (
        <label>
          <input
            type="radio"
            name={name}
            checked={each === value}
            onChange={() => onChange(each)}
          />
          <span>{text}</span>
        </label>
      ))}
    </div>
  );
}

interface CheckProps extends Labelled {
  checked: boolean;
  onChange(checked: boolean): void;
  /** Makes it a radio button of this group. */
  group?: string;
}

export function Check({ label, help, checked, onChange, group }: CheckProps) {
  return (
    <span class="check">
      <label>
        <input
          type={group ? "radio" : "checkbox"}
          name={group}
          checked={checked}
          onChange={(event) => onChange(event.currentTarget.checked)}
        />
        {label}
      </label>
      {help && <Help about={label} text={help} />}
    </span>
  );
}
