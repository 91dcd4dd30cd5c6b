import { Check, NumberField, NumberInput } from "../parts/controls";
import { CHANGES, type Setup, setup, update } from "../state/setup";
import { described, TERMS } from "../terms";
import { ChoiceSetting, faultyField, NumberSetting } from "./fields";

const NAMES: Record<Setup["arm"], string> = {
  baseline: "Residual baseline",
  drop: "Drop branches",
  unit_dropout: "Unit dropout",
  plain: "Plain network",
};
const RATE = { min: 0, max: 1, step: 0.05 };

export function ChangeSection() {
  const { plan, arm, changes } = setup.value;
  if (plan === "ladder" || plan === "subsets") return <Dropping choosable={false} />;
  const single = plan === "single";
  const isOn = (kind: Setup["arm"]) => (single ? arm === kind : changes.some((c) => c === kind));
  const choose = (kind: Setup["arm"], on: boolean) =>
    update(
      single ? { arm: kind } : { changes: CHANGES.filter((c) => (c === kind ? on : isOn(c))) },
    );
  return (
    <div class="arms">
      {(single ? (["baseline", ...CHANGES] as const) : CHANGES).map((kind) => (
        <div key={kind}>
          <Check
            label={NAMES[kind]}
            help={TERMS[kind]}
            group={single ? "arm" : undefined}
            checked={isOn(kind)}
            onChange={(on) => choose(kind, on)}
          />
          {isOn(kind) && kind === "drop" && <Dropping choosable />}
          {isOn(kind) && kind === "unit_dropout" && (
            <div class="columns">
              <NumberSetting field="unit_dropout" />
            </div>
          )}
        </div>
      ))}
    </div>
  );
}

/** `choosable`: the visitor picks the droppable branches, and not the plan. */
function Dropping({ choosable }: { choosable: boolean }) {
  const { droppable, rates } = setup.value;
  const common = rates.every((rate) => rate === rates[0]) ? rates[0] : Number.NaN;
  const invalid = (rate: number) => faultyField.value === "drop" && !(rate > 0 && rate < 1);
  if (!rates.length) return <p class="muted">A network of one hidden layer has no branches.</p>;
  return (
    <div class="stack">
      <div class="columns">
        <NumberField
          {...described("rates")}
          {...RATE}
          label="Rate for all"
          placeholder="mixed"
          value={common}
          invalid={rates.every(invalid)}
          onChange={(rate) => update({ rates: rates.map(() => rate) })}
        />
        <ChoiceSetting field="drop_schedule" />
      </div>
      <div class="branches">
        {rates.map((rate, index) => (
          <div class="branch">
            {choosable ? (
              <label>
                <input
                  type="checkbox"
                  aria-label={`Branch ${index + 1} is droppable`}
                  checked={droppable[index]}
                  onChange={() => update({ droppable: droppable.with(index, !droppable[index]) })}
                />
                {index + 1}
              </label>
            ) : (
              <span>Branch {index + 1}</span>
            )}
            <NumberInput
              {...RATE}
              aria-label={`Drop rate of branch ${index + 1}`}
              disabled={choosable && !droppable[index]}
              value={rate}
              invalid={invalid(rate)}
              onChange={(value) => update({ rates: rates.with(index, value) })}
            />
          </div>
        ))}
      </div>
    </div>
  );
}
