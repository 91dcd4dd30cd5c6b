import type { ComponentChildren } from "preact";
import { useErrorBoundary, useState } from "preact/hooks";
import { messageOf } from "../../errors";
import type { Panel } from "../panels";
import { useTask } from "./hooks";

export function Waiting({ children }: { children: ComponentChildren }) {
  return (
    <p class="waiting" role="status">
      {children}
    </p>
  );
}

/** A fault in one part of the page leaves the others, and the training, alone. */
export function Contained({ children }: { children: ComponentChildren }) {
  const [error, retry] = useErrorBoundary((caught) => reportError(caught));
  if (!error) return <>{children}</>;
  return (
    <p class="error" role="alert">
      This part of the page failed: {messageOf(error)}{" "}
      <button type="button" onClick={retry}>
        Try again
      </button>
    </p>
  );
}

export function Lazy<P extends object>({ panel, props }: { panel: Panel<P>; props: P }) {
  const { value: Part, error } = useTask(panel.load, [panel]);
  if (error) {
    return (
      <p class="error" role="alert">
        {panel.title} did not load ({error}). Reload the page; your runs are kept.
      </p>
    );
  }
  return <Contained>{Part ? <Part {...props} /> : <Waiting>Loading</Waiting>}</Contained>;
}

/** A folded section, whose content is made only while it is open. */
export function Fold(props: {
  title: ComponentChildren;
  open?: boolean;
  children: ComponentChildren;
}) {
  const [open, setOpen] = useState(props.open ?? false);
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.title}</summary>
      {open && <div class="stack">{props.children}</div>}
    </details>
  );
}
