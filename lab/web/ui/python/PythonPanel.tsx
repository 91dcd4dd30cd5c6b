// Python in the page. See "In the page" in docs/python-api.md.
import { useSignalEffect } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { Help } from "../parts/Help";
import { useLinkedState } from "../parts/panelLinks";
import { attempt } from "../state/notices";
import { droppedScript } from "../state/view";
import { Editor } from "./editor";
import { Output } from "./Output";
import { run, running, status, stop, warmUp } from "./runner";
import { open, ScriptBar } from "./ScriptBar";
import { current, edit, unsaved } from "./scripts";
import { openPacked } from "./sharing";
import "./python.css";

const KEYS =
  "Run (Ctrl+Enter) starts the whole script with fresh variables. Run selection (Shift+Enter) " +
  "runs the selected lines with the variables of the last run, so nothing trains again. " +
  "To leave the editor by keyboard, press Escape and then Tab.";

export function PythonPanel() {
  const container = useRef<HTMLDivElement>(null);
  const editor = useRef<Editor | null>(null);
  const [script, busy] = [current.value, running.value];

  useEffect(() => void warmUp().catch(() => {}), []); // Run tries again, and reports a failure
  useSignalEffect(() => {
    if (!container.current) return;
    editor.current ??= new Editor(container.current, { onChange: edit, onRun: run, onFile: open });
    editor.current.show(current.value.code);
  });
  useLinkedState("python", (state) => attempt("open the link's code", () => openPacked(state)));
  useSignalEffect(() => {
    const file = droppedScript.value;
    droppedScript.value = null;
    if (file) open(file);
  });

  return (
    <div class="stack python">
      <p class="muted">
        The same <code>depthlab</code> API as on the command line, with NumPy. It runs on this
        device, and trains on the page's engines.
      </p>
      <ScriptBar />
      {script.unread && (
        <p class="notice" role="status">
          This code came from a link or a file, and has not run. Read it before you press Run: it
          can reach the network, and the runs and datasets stored in this page.
        </p>
      )}
      {unsaved.value.has(script.id) && (
        <p class="notice error" role="alert">
          The browser's storage is full or blocked, so this script will not survive a reload. Press
          Save to keep it as a file.
        </p>
      )}
      <div class="script-panes">
        <div class="script-editor" ref={container} />
        <div class="row script-actions">
          <button type="button" class="primary" onClick={() => (busy ? stop() : run())}>
            {busy ? "Stop" : "Run"}
          </button>
          <button
            type="button"
            disabled={busy}
            onClick={() => run(editor.current?.selectedLines())}
          >
            Run selection
          </button>
          <Help about="running a script" text={KEYS} />
          <span class="muted script-status" role="status">
            {status.value}
          </span>
        </div>
        <Output onLine={(line) => editor.current?.goTo(line)} />
      </div>
    </div>
  );
}
