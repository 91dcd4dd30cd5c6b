import { render } from "preact";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/layout.css";
import { VERSION } from "../generated/core";
import { keepOffline, registerServiceWorker } from "../offline/register";
import { Findings } from "./findings/Findings";
import { Header } from "./Header";
import { LessonCard } from "./lessons/LessonCard";
import { Banners, Toasts } from "./Notices";
import { Contained } from "./parts/Lazy";
import { SetupPanel } from "./setup/SetupPanel";
import { Curves } from "./stage/Curves";
import { Stage } from "./stage/Stage";
import { followAddress } from "./state/address";
import { loadDatasets } from "./state/datasets";
import { acceptDrops } from "./state/drop";
import { attempt } from "./state/notices";
import { findRunningPlans } from "./state/presence";
import { hasUnsaved, loadRuns, rows } from "./state/runs";
import { manifest } from "./state/setup";
import { Tabs } from "./Tabs";
import { restoreTheme } from "./theme";

function App() {
  return (
    <>
      <Header />
      <main>
        <div class="top">
          <Banners />
          <LessonCard />
          <Contained>
            <Stage />
          </Contained>
        </div>
        <SetupPanel />
        <div class="results">
          <Contained>
            <Curves />
          </Contained>
          <Contained>
            <Findings />
          </Contained>
          <Tabs />
        </div>
      </main>
      <Footer />
      <Toasts />
    </>
  );
}

function Footer() {
  return (
    <footer class="muted small">
      <p>
        Depth Lab {VERSION}. Everything runs on this device, and nothing is sent anywhere.{" "}
        <a href="licenses.txt">Licences</a>
      </p>
      <p>{manifest.value?.credit}</p>
      {!isSecureContext && (
        <p id="plain-http">
          This page came over plain HTTP, where browsers withhold WebGPU, threads and offline use.
          Training works as usual; serve the lab over HTTPS for the rest.
        </p>
      )}
    </footer>
  );
}

export async function startApp(): Promise<void> {
  restoreTheme();
  await followAddress();
  document.getElementById("not-started")?.remove();
  render(<App />, document.body);
  acceptDrops();
  addEventListener("beforeunload", (event) => hasUnsaved.value && event.preventDefault());
  addEventListener("focus", findRunningPlans);
  registerServiceWorker();
  await attempt("read the browser's storage", () =>
    Promise.all([findRunningPlans().then(loadRuns), loadDatasets()]),
  );
  if (rows.value.size) keepOffline();
}
