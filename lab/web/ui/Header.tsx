import { useState } from "preact/hooks";
import { Check } from "./parts/controls";
import { Copyable, Dialog } from "./parts/Dialog";
import { lessons, loadLessons } from "./state/lessons";
import { HIDEABLE, readLink, writeLink } from "./state/link";
import { setup } from "./state/setup";
import { framing } from "./state/view";
import { toggleTheme } from "./theme";

export function Header() {
  const [dialog, setDialog] = useState<"lessons" | "share">();
  const close = () => setDialog(undefined);
  return (
    <header class="masthead">
      <img src={new URL("icon.svg", import.meta.url).href} alt="" width={26} height={26} />
      <h1>Depth Lab</h1>
      <p class="muted">Train real networks on this device, and learn whether a change helped.</p>
      <nav class="row" aria-label="Lab">
        <button
          type="button"
          onClick={() => loadLessons().then(() => lessons.value.length && setDialog("lessons"))}
        >
          Lessons
        </button>
        <button type="button" onClick={() => setDialog("share")}>
          Share
        </button>
        <button
          type="button"
          class="theme"
          aria-label="Switch between light and dark"
          onClick={toggleTheme}
        />
      </nav>
      {dialog === "lessons" && <Lessons onClose={close} />}
      {dialog === "share" && <Share onClose={close} />}
    </header>
  );
}

function Lessons({ onClose }: { onClose(): void }) {
  return (
    <Dialog title="Lessons" onClose={onClose}>
      <ul class="lessons">
        {lessons.value.map(({ id, title, summary }) => (
          <li>
            <a href={`#lesson=${id}`} onClick={onClose}>
              <b>{title}</b> <span class="muted">{summary}</span>
            </a>
          </li>
        ))}
      </ul>
    </Dialog>
  );
}

const PARTS: Record<(typeof HIDEABLE)[number], string> = {
  plan: "Question",
  change: "Change to test",
  network: "Network",
  data: "Data",
  training: "Training",
  more: "More settings",
  tools: "Extra tools",
};

function Share({ onClose }: { onClose(): void }) {
  const [hide, setHide] = useState(framing.value.hide);
  const link = writeLink(setup.value, { ...framing.value, hide });
  const [problem] = readLink(link).problems;
  return (
    <Dialog title="Share this set-up" onClose={onClose}>
      <p>The link restores every setting. It holds no results and no data.</p>
      <Copyable label="Link" rows={5} text={new URL(`#${link}`, location.href).href} />
      {problem && <p class="error">One setting will not be restored. {problem}.</p>}
      <fieldset>
        <legend>For a lesson, hide these controls</legend>
        {HIDEABLE.map((part) => (
          <Check
            label={PARTS[part]}
            checked={hide.includes(part)}
            onChange={(on) =>
              setHide(HIDEABLE.filter((each) => (each === part ? on : hide.includes(each))))
            }
          />
        ))}
      </fieldset>
    </Dialog>
  );
}
