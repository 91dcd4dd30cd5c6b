// CodeMirror. It lives in a shadow root, where it styles itself with adopted style sheets: the
// page's content security policy forbids the <style> element that it would use otherwise.
import type { CompletionContext } from "@codemirror/autocomplete";
import { indentWithTab } from "@codemirror/commands";
import { python, pythonLanguage } from "@codemirror/lang-python";
import { HighlightStyle, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorState, Prec } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup } from "codemirror";
import { FIELD_SCHEMAS } from "../../generated/core";
import type { Lines } from "./runner";

export interface EditorEvents {
  onChange(code: string): void;
  onRun(selection?: Lines): void;
  onFile(file: File): void;
}

const API = ["run", "run_study", "analyze", "parse_spec", "Study", "LabError"];
const tint = (percent: number) => `color-mix(in srgb, var(--accent) ${percent}%, transparent)`;

const colors = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--code-keyword)" },
  { tag: [tags.string, tags.escape], color: "var(--code-string)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--code-number)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  {
    tag: [tags.function(tags.variableName), tags.function(tags.propertyName), tags.className],
    color: "var(--code-call)",
  },
]);

const theme = EditorView.theme({
  "&": { maxHeight: "62vh", color: "var(--ink)", background: "var(--surface)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "inherit", overflow: "auto" },
  ".cm-content": { padding: "8px 0", minHeight: "160px" },
  ".cm-gutters": { color: "var(--muted)", background: "var(--sunken)", border: "none" },
  ".cm-cursor, .cm-dropCursor": { borderLeftColor: "var(--ink)" },
  ".cm-activeLine, .cm-activeLineGutter": { background: "none" },
  "&.cm-focused .cm-activeLine": { background: tint(5) },
  ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground":
    { background: tint(24) },
  ".cm-selectionMatch": { background: tint(12) },
  ".cm-tooltip, .cm-panels, .cm-textfield, .cm-button, .cm-foldPlaceholder": {
    color: "var(--ink)",
    background: "var(--sunken)",
    border: "1px solid var(--line)",
  },
});

/** The API after `depthlab.`, and a spec's fields where an argument begins. */
function complete(context: CompletionContext) {
  const word = context.matchBefore(/\w*/);
  if (!word) return null;
  const before = context.state.sliceDoc(Math.max(0, word.from - 400), word.from);
  if (before.endsWith("depthlab.")) {
    return { from: word.from, options: API.map((label) => ({ label, type: "function" })) };
  }
  if (!(word.text || context.explicit) || !/\b(run|parse_spec)\(([^()]*,)?\s*$/.test(before)) {
    return null;
  }
  const fields = Object.keys(FIELD_SCHEMAS);
  const options = fields.map((label) => ({ label, apply: `${label}=`, type: "property" }));
  return { from: word.from, options };
}

export class Editor {
  readonly #view: EditorView;
  readonly #events: EditorEvents;

  constructor(container: HTMLElement, events: EditorEvents) {
    const root = container.attachShadow({ mode: "open" });
    this.#events = events;
    this.#view = new EditorView({ parent: root, root });
    this.#view.setState(this.#stateOf(""));
  }

  /** Other text starts a new history, so that Undo never carries one script into another. */
  show(code: string): void {
    if (code !== this.#view.state.doc.toString()) this.#view.setState(this.#stateOf(code));
  }

  /** Every line that the selection or the cursor touches. */
  selectedLines(): Lines {
    const { doc, selection } = this.#view.state;
    const { from, to, empty } = selection.main;
    const [first, last] = [doc.lineAt(from), doc.lineAt(empty ? to : to - 1)];
    return { text: doc.sliceString(first.from, last.to), first: first.number };
  }

  goTo(number: number): void {
    const { doc } = this.#view.state;
    const { from, to } = doc.line(Math.max(1, Math.min(number, doc.lines)));
    this.#view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
    this.#view.focus();
  }

  #stateOf(doc: string): EditorState {
    const { onChange, onRun, onFile } = this.#events;
    const shortcut = (key: string, action: () => void) => ({
      key,
      run() {
        action();
        return true;
      },
    });
    const extensions = [
      Prec.highest(
        keymap.of([
          shortcut("Mod-Enter", () => onRun()),
          shortcut("Shift-Enter", () => onRun(this.selectedLines())),
        ]),
      ),
      basicSetup,
      keymap.of([indentWithTab]),
      python(),
      pythonLanguage.data.of({ autocomplete: complete }),
      indentUnit.of("    "),
      syntaxHighlighting(colors),
      theme,
      // Code from others cannot hide beyond the right edge.
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({
        "aria-label": "Python code. To leave the editor, press Escape and then Tab.",
        tabindex: "0",
      }),
      // A dropped file opens as a script of its own, and is not pasted into this one.
      EditorView.domEventHandlers({
        drop({ dataTransfer }) {
          const file = dataTransfer?.files[0];
          if (file) onFile(file);
          return Boolean(file);
        },
      }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (docChanged) onChange(state.doc.toString());
      }),
    ];
    return EditorState.create({ doc, extensions });
  }
}
