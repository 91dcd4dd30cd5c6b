import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

interface Props {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}

/** Modal, for as long as it is mounted. */
export function Dialog({ title, onClose, children }: Props) {
  const [dialog, id] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <header class="row">
        <h2 id={id}>{title}</h2>
        <button type="button" onClick={() => dialog.current?.close()}>
          Close
        </button>
      </header>
      <div class="stack">{children}</div>
    </dialog>
  );
}

/** Text to take away. Plain HTTP has no clipboard, so there the button selects it. */
export function Copyable({ label, text, rows }: { label: string; text: string; rows: number }) {
  const area = useRef<HTMLTextAreaElement>(null);
  const [copied, setCopied] = useState("");
  const copy = () => {
    area.current?.select();
    navigator.clipboard?.writeText(text).then(
      () => setCopied(text),
      () => {},
    );
  };
  return (
    <div class="copyable">
      <textarea ref={area} readOnly aria-label={label} value={text} rows={rows} />
      <button type="button" onClick={copy} aria-live="polite">
        {copied === text ? "Copied" : navigator.clipboard ? "Copy" : "Select"}
      </button>
    </div>
  );
}
