// The network: as it is set up, or with the gates of the model in training.
import { useRef } from "preact/hooks";
import type { Spec } from "../../generated/core";
import type { Progress } from "../../run/job";
import { networkOf, shapeOf } from "../../run/network";
import { colorOf } from "../chart/layout";
import { percent, plural, short, whole } from "../format";
import { Help } from "../parts/Help";
import { Thumb } from "../parts/Thumb";
import { lastPlan, live } from "../state/live";
import { design } from "../state/plans";
import { preview } from "../state/preview";
import { baseSpec, knownManifest, setup } from "../state/setup";
import { study } from "../state/study";
import { TERMS } from "../terms";

/** Gates change a thousand times a second. Shown faster than this, they would flash. */
const GATE_MS = 350;
const CALM_GATE_MS = 2000;

function useSampled(kept: boolean[] | undefined): boolean[] | undefined {
  const sample = useRef({ kept, at: 0 });
  const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
  const stale = performance.now() - sample.current.at > (calm ? CALM_GATE_MS : GATE_MS);
  if (stale || kept?.length !== sample.current.kept?.length) {
    sample.current = { kept, at: performance.now() };
  }
  return sample.current.kept;
}

/** Before Run: the arm that drops the most. */
function plannedArm(): { spec?: Spec | null; color: number } {
  const specs = (design.value.value?.arms ?? study.value.value?.work ?? []).map(
    (each) => each.spec,
  );
  const dropping = specs.map((spec) => spec.drop.filter(Boolean).length);
  const color = dropping.lastIndexOf(dropping.reduce((a, b) => Math.max(a, b), 0));
  return setup.value.plan === "study"
    ? { spec: specs[color], color: 0 }
    : { spec: specs[color] ?? baseSpec.value, color: Math.max(0, color) };
}

export function Diagram() {
  const run = live.value?.followed ?? lastPlan.value?.shown;
  const kept = useSampled(live.value?.followed?.progress?.kept);
  const { spec, color } = run ?? plannedArm();
  const manifest = spec && spec.architecture === "mlp" && knownManifest(spec.dataset);
  if (!spec || !manifest) return null;
  const { layers, parameters } = networkOf(spec, shapeOf(manifest));
  const widest = Math.max(...spec.hidden);
  const example = spec.dataset === setup.value.dataset && preview.value.value;
  const progress = run?.progress;
  return (
    <figure class="diagram" style={{ "--arm": colorOf(color) }}>
      <ol aria-label="The network's layers">
        <li class="input">
          <div class="wire">
            {example && <Thumb {...example} index={Math.min(3, example.labels.length - 1)} />}
          </div>
          <b>Input</b>
          <span>{whole(layers[0].inputs)}</span>
        </li>
        {layers.map(({ outputs }, index) => {
          const end = index === 0 ? "Stem" : index === layers.length - 1 ? "Head" : "";
          const rate = end ? 0 : spec.drop[index - 1];
          const dropped = !end && kept?.[index - 1] === false;
          const height = `${Math.min(100, 14 + 86 * (outputs / widest) ** 0.7)}%`;
          return (
            <li class={`${rate ? "droppable" : ""} ${dropped ? "dropped" : ""}`}>
              <div class="wire">
                {!end && spec.residual && <span class="bypass" />}
                <span class="layer" style={{ height }} />
              </div>
              <b>
                {end || <span class="roomy">Branch </span>}
                {!end && index}
              </b>
              <span>{whole(outputs)}</span>
              {rate > 0 && <Rate rate={rate} branch={index - 1} progress={progress} />}
            </li>
          );
        })}
      </ol>
      <figcaption class="muted">
        <span id="parameters">{plural(parameters, "parameter")}</span>
        {run && progress && ` · ${run.arm}, seed ${spec.seed}`}
        {live.value &&
          progress &&
          ` · step ${whole(progress.steps)} of ${whole(progress.totalSteps)}`}
        <Help about="the diagram" text={TERMS.diagram} />
      </figcaption>
    </figure>
  );
}

function Rate({ rate, branch, progress }: { rate: number; branch: number; progress?: Progress }) {
  return (
    <span class="rate">
      <span class="roomy">p = </span>
      {short(rate, 2)}
      <span class="measured">
        {progress?.steps ? percent(progress.skips[branch] / progress.steps, 0) : ""}
        {progress && <span class="roomy"> dropped</span>}
      </span>
    </span>
  );
}
