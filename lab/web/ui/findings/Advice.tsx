// What to try when runs diverge.
import { plural, short } from "../format";
import { setup, update } from "../state/setup";
import { scopePlan, scopeRows } from "../state/view";

export function Advice() {
  const diverged = scopeRows.value.filter((row) => row.status === "diverged");
  // A study that sweeps the rate means some runs to diverge.
  const expected = !scopePlan.value?.link || scopePlan.value.study;
  if (!diverged.length || (expected && diverged.length < scopeRows.value.length)) return null;
  const { spec, reason } = diverged[0];
  const lower = Number(
    Math.min(spec.lr / 10, spec.parameterization === "standard" ? 0.03 : 1).toPrecision(2),
  );
  return (
    <p class="notice row" role="status" id="advice">
      <span>
        {plural(diverged.length, "run")} diverged at learning rate {short(spec.lr)}: {reason}. Try a
        lower learning rate{spec.drop.some(Boolean) && ", or a lower drop rate"}
        {spec.raw_pixels && ", or turn raw pixels off"}.
      </span>
      {setup.value.plan !== "study" && setup.value.lr === spec.lr && (
        <button type="button" onClick={() => update({ lr: lower })}>
          Set it to {short(lower)}
        </button>
      )}
    </p>
  );
}
