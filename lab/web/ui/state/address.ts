// The address bar: it sets the page up, and then follows the set-up, so a reload loses nothing.
import { batch, effect } from "@preact/signals";
import { lessons, loadLessons } from "./lessons";
import { readLink, writeLink } from "./link";
import { lastPlan } from "./live";
import { notify } from "./notices";
import { setup } from "./setup";
import { framing, openPanel, panel } from "./view";

// Safari may refuse more than 100 changes of the address in 30 seconds. So a burst of them is
// written at once, and only a longer flood, as from a held key, is paced.
const BURST = 20;
const PACE_MS = 400;
/** When the whole burst will be available again. */
let restedAt = 0;
let linked = { setup: setup.peek(), framing: framing.peek() };

async function openAddress(): Promise<void> {
  if (/[#&]lesson=/.test(location.hash) && !lessons.value.length) await loadLessons();
  const link = location.hash.slice(1);
  const parameters = new URLSearchParams(link);
  const id = parameters.get("lesson");
  const lesson = lessons.value.find((each) => each.id === id);
  // A link with a version is whole. One that only names a lesson starts from the lesson's settings.
  const { problems, ...read } = readLink(
    lesson && !parameters.has("v") ? `${lesson.link}&${link}` : link,
  );
  if (id && !lesson && lessons.value.length)
    problems.push(`lesson: there is none named "${id.slice(0, 40)}"`);
  if (problems.length) {
    notify(`Part of this link was not used. ${problems.slice(0, 5).join("; ")}.`, "error");
  }
  linked = read;
  batch(() => {
    setup.value = read.setup;
    framing.value = read.framing;
  });
  if (read.framing.panel) openPanel(read.framing.panel);
  else panel.value = "runs";
}

function writeAddress(link: string): void {
  restedAt = Math.max(restedAt, performance.now()) + PACE_MS;
  history.replaceState(null, "", link);
}

export async function followAddress(): Promise<void> {
  await openAddress();
  addEventListener("hashchange", openAddress);
  effect(() => {
    const now = { setup: setup.value, framing: framing.value };
    lastPlan.value = null;
    if (now.setup === linked.setup && now.framing === linked.framing) return;
    const link = `#${writeLink(now.setup, now.framing)}`;
    const waitMs = restedAt - BURST * PACE_MS - performance.now();
    if (waitMs <= 0) return writeAddress(link);
    const timer = setTimeout(writeAddress, waitMs, link);
    return () => clearTimeout(timer);
  });
}
