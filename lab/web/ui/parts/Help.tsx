import { useId, useRef } from "preact/hooks";

const [WIDTH, GAP] = [300, 8];

/** A button that explains a term or a control. */
export function Help({ about, text }: { about: string; text: string }) {
  const id = useId();
  const note = useRef<HTMLSpanElement>(null);
  const place = ({ currentTarget }: { currentTarget: Element }) => {
    const { left, top, bottom } = currentTarget.getBoundingClientRect();
    const below = bottom < 0.6 * innerHeight;
    Object.assign(note.current?.style ?? {}, {
      width: `${WIDTH}px`,
      left: `${Math.max(GAP, Math.min(left - WIDTH / 3, innerWidth - WIDTH - 3 * GAP)) + scrollX}px`,
      top: `${(below ? bottom + GAP : top - GAP) + scrollY}px`,
      translate: below ? "0" : "0 -100%",
    });
  };
  return (
    <>
      <button
        type="button"
        class="help"
        aria-label={`About ${about}`}
        aria-describedby={id}
        popovertarget={id}
        onClick={place}
      >
        <span aria-hidden="true">?</span>
      </button>
      <span id={id} ref={note} popover="auto" class="explanation">
        {text}
      </span>
    </>
  );
}
