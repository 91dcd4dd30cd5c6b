// Slow results as signals.
import { computed, effect, type ReadonlySignal, signal, untracked } from "@preact/signals";
import { messageOf } from "../../errors";

export interface Task<T> {
  value?: T;
  error?: string;
  loading?: boolean;
}

export interface AsyncSignal<T> extends ReadonlySignal<Task<T>> {
  retry(): void;
}

/**
 * The result of `load`, made anew whenever `key` changes, but only while something shows it.
 * A key of false gives an empty task. `waitMs` lets a burst of changes pass.
 */
export function asyncComputed<T>(
  key: () => string | false,
  load: (signal: AbortSignal) => Promise<T>,
  waitMs = 0,
): AsyncSignal<T> {
  const [current, tries] = [computed(key), signal(0)];
  let stop: (() => void) | undefined;
  const done = signal<Task<T> & { key?: string }>(
    {},
    {
      // A signal cannot be written while it gains a watcher.
      watched: () =>
        queueMicrotask(() => {
          stop?.();
          stop = effect(follow);
        }),
      unwatched: () => queueMicrotask(() => stop?.()),
    },
  );

  function follow() {
    const [key, cancel] = [current.value, new AbortController()];
    tries.value;
    if (key === false || done.peek().key === key) return;
    const settle = (task: Task<T>) => {
      if (!cancel.signal.aborted) done.value = { ...task, key };
    };
    const begin = () =>
      load(cancel.signal).then(
        (value) => settle({ value }),
        (error) => settle({ error: messageOf(error) }),
      );
    const timer = waitMs ? setTimeout(begin, waitMs) : void untracked(begin);
    return () => {
      clearTimeout(timer);
      cancel.abort();
    };
  }

  const task = computed<Task<T>>(() => {
    const [key, result] = [current.value, done.value];
    return key === false ? {} : result.key === key ? result : { loading: true };
  });
  const retry = () => {
    done.value = {};
    tries.value++;
  };
  return Object.assign(task, { retry });
}
