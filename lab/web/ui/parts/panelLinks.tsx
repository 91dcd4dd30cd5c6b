// Links that open a panel in some state of its own, which the link holds as `panel_state`.
import { useSignalEffect } from "@preact/signals";
import { useState } from "preact/hooks";
import { writeLink } from "../state/link";
import { attempt } from "../state/notices";
import { setup } from "../state/setup";
import { framing } from "../state/view";
import { Copyable, Dialog } from "./Dialog";

/** The state is taken out of the address, so that a reload does not bring it back. */
export function useLinkedState(panel: string, take: (state: string) => unknown): void {
  useSignalEffect(() => {
    const linked = framing.value;
    if (linked.panel !== panel || !linked.panel_state) return;
    framing.value = { ...linked, panel_state: "" };
    queueMicrotask(() => take(linked.panel_state));
  });
}

interface Props {
  panel: string;
  state(): string | Promise<string>;
  /** What the link does. */
  children: string;
}

export function LinkButton({ panel, state, children }: Props) {
  const [link, setLink] = useState("");
  const make = async () => {
    const hash = writeLink(setup.value, { panel, panel_state: await state() });
    setLink(new URL(`#${hash}`, location.href).href);
  };
  return (
    <>
      <button type="button" onClick={() => attempt("make a link", make)}>
        Link…
      </button>
      {link && (
        <Dialog title="A link to this" onClose={() => setLink("")}>
          <p>{children}</p>
          <Copyable label="Link" rows={5} text={link} />
        </Dialog>
      )}
    </>
  );
}
