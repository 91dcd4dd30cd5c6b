import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../errors";
import type { Task } from "../state/task";

/** An element's width in pixels, kept current. While it is hidden, the last that it had. */
export function useWidth<E extends Element>() {
  const ref = useRef<E>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => {
      if (contentRect.width) setWidth(Math.floor(contentRect.width));
    });
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, width] as const;
}

/** The result of `load` for these inputs; never one for earlier inputs. */
export function useTask<T>(load: (signal: AbortSignal) => Promise<T>, inputs: unknown[]): Task<T> {
  const [done, setDone] = useState<{ task: Task<T>; inputs: unknown[] }>();
  useEffect(() => {
    const cancel = new AbortController();
    const settle = (task: Task<T>) => cancel.signal.aborted || setDone({ task, inputs });
    load(cancel.signal).then(
      (value) => settle({ value }),
      (error) => settle({ error: messageOf(error) }),
    );
    return () => cancel.abort();
  }, inputs);
  const current = done?.inputs.every((input, index) => Object.is(input, inputs[index]));
  return done && current ? done.task : { loading: true };
}
