import { useId } from "preact/hooks";
import { Field, NumberInput } from "../parts/controls";

interface Props {
  label: string;
  help: string;
  /** Where the slider rests, in rising order. The box beside it takes any value. */
  stops: number[];
  value: number;
  onChange(value: number): void;
}

export function Slider({ label, help, stops, value, onChange }: Props) {
  const id = useId();
  const position = stops.findLastIndex((stop) => stop <= value);
  return (
    <Field {...{ id, label, help }}>
      <div class="slider">
        <input
          type="range"
          id={id}
          max={stops.length - 1}
          value={Math.max(0, position)}
          aria-valuetext={String(value)}
          onInput={(event) => onChange(stops[event.currentTarget.valueAsNumber])}
        />
        <NumberInput aria-label={`${label}, exactly`} step="any" {...{ value, onChange }} />
      </div>
    </Field>
  );
}

/** Even steps on a log axis, each a round and even number from 10 on. */
export function logStops(lowest: number, highest: number): number[] {
  const decade = [10, 12, 16, 20, 24, 30, 40, 50, 60, 80];
  const stops = [
    1,
    2,
    4,
    6,
    8,
    ...[1, 10, 100, 1000, 1e4].flatMap((p) => decade.map((d) => d * p)),
  ];
  return stops.filter((stop) => lowest <= stop && stop <= highest);
}
