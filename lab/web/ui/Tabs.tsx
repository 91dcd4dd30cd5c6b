import { useRef } from "preact/hooks";
import { type Panel, TOOLS } from "./panels";
import { Lazy } from "./parts/Lazy";
import { Runs } from "./runs/Runs";
import { framing, panel } from "./state/view";

const OWN: Panel[] = [
  { id: "runs", title: "Runs", load: async () => Runs },
  {
    id: "inspect",
    title: "Inspect",
    load: async () => (await import("./inspect/Inspect")).Inspect,
  },
];
const NO_PROPS = {};

export function Tabs() {
  const hidesTools = framing.value.hide.includes("tools");
  const tabs = [...OWN, ...TOOLS.filter((tool) => !hidesTools || tool.id === panel.value)];
  const current = tabs.find((tab) => tab.id === panel.value) ?? tabs[0];
  const opened = useRef(new Set<Panel>()).current.add(current);
  const open = (tab: Panel) => {
    panel.value = tab.id;
    document.getElementById(`tab-${tab.id}`)?.focus();
  };
  const move = (event: KeyboardEvent) => {
    const at = tabs.indexOf(current);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    open(tabs[(to + tabs.length) % tabs.length]);
  };
  return (
    <section class="card panels" id="panels" aria-labelledby="panels-title">
      <h2 id="panels-title" class="unseen">
        Runs and tools
      </h2>
      <div role="tablist" aria-labelledby="panels-title" onKeyDown={move}>
        {tabs.map((tab) => (
          <button
            type="button"
            role="tab"
            key={tab.id}
            id={`tab-${tab.id}`}
            aria-controls={`panel-${tab.id}`}
            aria-selected={tab === current}
            tabIndex={tab === current ? 0 : -1}
            onClick={() => open(tab)}
          >
            {tab.title}
          </button>
        ))}
      </div>
      {tabs.map((tab) => (
        <div
          role="tabpanel"
          key={tab.id}
          id={`panel-${tab.id}`}
          aria-labelledby={`tab-${tab.id}`}
          hidden={tab !== current}
        >
          {opened.has(tab) && <Lazy panel={tab} props={NO_PROPS} />}
        </div>
      ))}
    </section>
  );
}
