// Choosing, naming, opening, saving and sharing scripts.

import { FileButton } from "../parts/FileButton";
import { LinkButton } from "../parts/panelLinks";
import { attempt } from "../state/notices";
import { add, choose, current, examples, isExample, keep, remove, scripts } from "./scripts";
import { openFile, packCode, saveScript } from "./sharing";

export function open(file: File): void {
  attempt(`open ${file.name}`, () => openFile(file));
}

export function ScriptBar() {
  const script = current.value;
  const groups = Object.entries({ "Your scripts": scripts.value, Examples: examples });
  const rename = () => {
    const name = prompt("The script's name", script.name)?.trim();
    if (name) keep({ ...current.value, name });
  };
  const discard = () => {
    if (confirm(`Delete “${script.name}”? This cannot be undone.`)) remove(script);
  };
  return (
    <div class="script-bar">
      <select
        aria-label="Script"
        value={script.id}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        {groups.map(
          ([label, members]) =>
            members.length > 0 && (
              <optgroup key={label} label={label}>
                {members.map(({ id, name }) => (
                  <option key={id} value={id}>
                    {name}
                  </option>
                ))}
              </optgroup>
            ),
        )}
      </select>
      <button type="button" onClick={() => add("Untitled", "import depthlab\n\n")}>
        New
      </button>
      <FileButton accept=".py,text/x-python" onFiles={([file]) => open(file)}>
        Open…
      </FileButton>
      <button type="button" onClick={() => saveScript(script)}>
        Save
      </button>
      <button type="button" disabled={isExample(script)} onClick={rename}>
        Rename
      </button>
      <button type="button" disabled={isExample(script)} onClick={discard}>
        Delete
      </button>
      <LinkButton panel="python" state={() => packCode(script.code)}>
        The link holds this script's code and the set-up. The code runs only when whoever opens it
        presses Run.
      </LinkButton>
    </div>
  );
}
