// A pad to draw on, by pointer or by keyboard, and the model's answer to the drawing.
import { signal } from "@preact/signals";
import { useId, useMemo, useRef, useState } from "preact/hooks";
import { useTask } from "../parts/hooks";
import { Thumb } from "../parts/Thumb";
import { answer, nounOf, type Sheet } from "./answers";
import { Probabilities } from "./Bars";
import { digitPixels, type Point, SIDE, type Stroke } from "./digit";
import { allKept, type Subject } from "./subject";

const SHAPE = [SIDE, SIDE, 1];
const [UNITS, KEY_STEP] = [100, 5];
const ARROWS: Record<string, Point> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** It stays when the run changes, so that several models can be asked. */
const drawing = signal<Stroke[]>([]);

export function fitsPad({ shape }: Subject): boolean {
  return shape.join() === SHAPE.join();
}

interface Props {
  subject: Subject;
  beside?: Subject;
  sheet: Sheet;
  /** The branches that run, if some are removed. */
  kept?: boolean[];
}

export function Pad(props: Props) {
  const title = nounOf(props.sheet.classes) === "digit" ? "Draw a digit" : "Draw an example";
  return (
    <section class="inspect-pad stack" aria-label={title}>
      <h3>{title}</h3>
      {props.subject.model ? (
        <div class="inspect-drawing">
          <Surface />
          <Reading {...props} />
        </div>
      ) : (
        <p class="muted">This needs the run's weights, which are not in this browser.</p>
      )}
    </section>
  );
}

function Surface() {
  const [stroke, setStroke] = useState<Stroke | null>(null);
  const [pen, setPen] = useState<Point>([UNITS / 2, UNITS / 5]);
  const hint = useId();
  const within = (value: number) => Math.max(0, Math.min(UNITS, value));
  const lift = () => {
    if (stroke) drawing.value = [...drawing.value, stroke];
    setStroke(null);
  };
  const clear = () => {
    drawing.value = [];
    setStroke(null);
  };
  const moveTo = (point: Point) => {
    setPen(point);
    setStroke((begun) => begun && [...begun, point]);
  };
  const under = (event: PointerEvent & { currentTarget: Element }): Point => {
    const { left, top, width } = event.currentTarget.getBoundingClientRect();
    const place = (pixels: number) => within((UNITS * pixels) / width);
    return [place(event.clientX - left), place(event.clientY - top)];
  };
  const press = (event: KeyboardEvent) => {
    const by = ARROWS[event.key];
    if (by) moveTo([within(pen[0] + KEY_STEP * by[0]), within(pen[1] + KEY_STEP * by[1])]);
    else if (event.key === " " || event.key === "Enter") stroke ? lift() : setStroke([pen]);
    else if (event.key === "Delete" || event.key === "Backspace") clear();
    else return;
    event.preventDefault();
  };
  const strokes = stroke ? [...drawing.value, stroke] : drawing.value;
  return (
    <div class="stack">
      <div
        class="inspect-surface"
        role="application"
        aria-label="Drawing pad"
        aria-describedby={hint}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard draws on it
        tabIndex={0}
        onKeyDown={press}
        onBlur={lift}
        onPointerDown={(event) => {
          if (event.button || !event.isPrimary) return;
          event.currentTarget.setPointerCapture(event.pointerId);
          lift();
          setStroke([under(event)]);
        }}
        onPointerMove={(event) =>
          event.currentTarget.hasPointerCapture(event.pointerId) && moveTo(under(event))
        }
        onLostPointerCapture={lift}
      >
        <svg viewBox={`0 0 ${UNITS} ${UNITS}`} aria-hidden="true">
          {strokes.map((points) => (
            <polyline points={[points[0], ...points].join(" ")} />
          ))}
          <circle cx={pen[0]} cy={pen[1]} r={3} class={stroke ? "down" : ""} />
        </svg>
        {!strokes.length && <span aria-hidden="true">Draw here</span>}
      </div>
      <div class="row">
        <button type="button" onClick={clear}>
          Clear
        </button>
        <span class="unseen" role="status">
          Pen {stroke ? "down" : "up"}
        </span>
      </div>
      <p id={hint} class="muted small">
        By keyboard: the arrows move the pen, Space lowers and lifts it, and Delete clears.
      </p>
    </div>
  );
}

function Reading({ subject, beside, sheet, kept }: Props) {
  const strokes = drawing.value;
  const features = useMemo(() => strokes[0] && digitPixels(strokes), [strokes]);
  const task = useTask(async () => {
    if (!features) return undefined;
    const ask = (asked?: Subject, mask?: boolean[]) =>
      asked?.model && answer(asked.model, { features, labels: [0] }, mask ?? allKept(asked.spec));
    return Promise.all([ask(subject, kept), ask(beside ?? (kept && subject))]);
  }, [features, subject, beside, kept]);
  const latest = useRef(task);
  if (!task.loading) latest.current = task;
  const { value: [own, other] = [], error } = latest.current;
  return (
    <>
      <div class="inspect-seen stack" aria-busy={task.loading}>
        {features ? (
          <Thumb features={features} shape={SHAPE} index={0} label="The drawing as it is fed in" />
        ) : (
          <span class="thumb" />
        )}
        <p role="status">
          {error && <span class="error">Inference failed: {error}</span>}
          {own && (
            <>
              {sheet.name} says <b>{sheet.classes[own.predictions[0]]}</b>
            </>
          )}
        </p>
        <p class="muted small">
          What the network sees: your drawing scaled to fit 20 pixels, and centred by its mass in
          28, as MNIST's digits are.
        </p>
      </div>
      {own && (
        <Probabilities
          sheet={sheet}
          outputs={own.outputs}
          beside={other?.outputs}
          predicted={own.predictions[0]}
        />
      )}
    </>
  );
}
