import type { ComponentChildren } from "preact";
import { Fold } from "../parts/Lazy";
import type { Framing } from "../state/link";
import { DEFAULT_SETUP, setup } from "../state/setup";
import { framing } from "../state/view";
import { ChangeSection } from "./ChangeSection";
import { DataSection } from "./DataSection";
import { NetworkSection } from "./NetworkSection";
import { PlanSection } from "./PlanSection";
import { BackendSetting, MoreSection, TrainingSection } from "./TrainingSection";
import "./setup.css";

function Section(props: {
  id: Framing["hide"][number];
  title: string;
  children: ComponentChildren;
}) {
  if (framing.value.hide.includes(props.id)) return null;
  return (
    <section class="stack" data-section={props.id}>
      <h3>{props.title}</h3>
      {props.children}
    </section>
  );
}

export function SetupPanel() {
  const { hide } = framing.value;
  const isStudy = setup.value.plan === "study";
  const showAll = () => {
    framing.value = { ...framing.value, hide: [] };
  };
  const reset = () => {
    setup.value = DEFAULT_SETUP;
  };
  return (
    <section class="card setup" aria-labelledby="setup-title">
      <header class="row">
        <h2 id="setup-title">Set-up</h2>
        {hide.length ? (
          <button type="button" class="link" onClick={showAll}>
            Show all controls
          </button>
        ) : (
          <button type="button" class="link" onClick={reset}>
            Reset
          </button>
        )}
      </header>
      <Section id="plan" title="Question">
        <PlanSection />
        {isStudy && <BackendSetting />}
      </Section>
      {!isStudy && (
        <>
          <Section id="change" title={setup.value.plan === "single" ? "Model" : "Change to test"}>
            <ChangeSection />
          </Section>
          <Section id="network" title="Network">
            <NetworkSection />
          </Section>
          <Section id="data" title="Data">
            <DataSection />
          </Section>
          <Section id="training" title="Training">
            <TrainingSection />
          </Section>
          {!hide.includes("more") && (
            <section data-section="more">
              <Fold title="More settings">
                <MoreSection />
              </Fold>
            </section>
          )}
        </>
      )}
    </section>
  );
}
