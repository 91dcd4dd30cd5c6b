// Inference with branches removed. Nothing here is stored, so no finding can come to rest on it.
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../../errors";
import { useTask } from "../parts/hooks";
import { subsets } from "../state/plans";
import { inferencePreview } from "../state/view";
import { type Answers, accuracyOf, answer } from "./answers";
import { allKept, type Subject, type TestExamples } from "./subject";

type Scores = Pick<Answers, "errors" | "loss">;

export interface MaskScore extends Scores {
  kept: boolean[];
  /** Of the run beside it, with the same branches removed. */
  beside?: Scores;
}

export interface Removal {
  /** The mask that the visitor chose, and the latest one whose answers have arrived. */
  kept: boolean[];
  masked?: { kept: boolean[]; name: string; answers: Answers };
  /** Every mask, as far as they have been scored. */
  sweep: MaskScore[];
  ready: boolean;
  busy: boolean;
  sweeping: boolean;
  error?: string;
  keep(kept: boolean[]): void;
  sweepAll(on: boolean): void;
  clear(): void;
}

export function maskName(kept: boolean[]): string {
  const removed = kept.flatMap((on, index) => (on ? [] : [index + 1]));
  if (!removed.length) return "with all branches";
  return `without ${removed.length > 1 ? "branches" : "branch"} ${removed.join(", ")}`;
}

/** Whether the same mask means the same thing in both. */
export function takesMasks(subject: Subject, other?: Subject): other is Subject {
  return Boolean(
    other?.model && other.spec.residual && other.spec.hidden.length === subject.spec.hidden.length,
  );
}

/** State that is back at `initial` as soon as `owner` changes. */
function useStateOf<T>(owner: unknown, initial: T) {
  const [state, set] = useState({ owner, value: initial });
  const value = state.owner === owner ? state.value : initial;
  return [value, (next: T) => set({ owner, value: next })] as const;
}

const NO_SCORES: MaskScore[] = [];

export function useRemoval(subject: Subject, beside?: Subject, examples?: TestExamples): Removal {
  const { model, test } = subject;
  const whole = useMemo(() => allKept(subject.spec), [subject]);
  const pair = useMemo(() => [subject, beside], [subject, beside]);
  const [kept, keep] = useStateOf(subject, whole);
  const [sweep, setSweep] = useStateOf(pair, NO_SCORES);
  const [sweeping, sweepAll] = useStateOf(pair, false);
  const [sweepError, setSweepError] = useStateOf(pair, "");

  const one = useTask(
    async (signal) => {
      if (!model || !examples || kept.every(Boolean)) return undefined;
      return { kept, name: maskName(kept), answers: await answer(model, examples, kept, signal) };
    },
    [subject, examples, kept],
  );
  const latest = useRef({ subject, masked: one.value });
  if (!one.loading || latest.current.subject !== subject) {
    latest.current = { subject, masked: one.value };
  }
  const { masked } = latest.current;

  useEffect(() => {
    if (!sweeping || !examples) return;
    const cancel = new AbortController();
    const score = async ({ model, test }: Subject, mask: boolean[]): Promise<Scores> => {
      if (!model || !test) throw new Error("its weights were not kept");
      // With all branches it is the recorded score, whichever engine made that.
      const { errors, loss } = mask.every(Boolean)
        ? test.answers
        : await answer(model, examples, mask, cancel.signal);
      return { errors, loss };
    };
    const scoreTheRest = async () => {
      let scored = sweep;
      for (const removed of subsets(whole.length).slice(sweep.length)) {
        const mask = removed.map((gone) => !gone);
        const [own, other] = await Promise.all([
          score(subject, mask),
          takesMasks(subject, beside) ? score(beside, mask) : undefined,
        ]);
        cancel.signal.throwIfAborted();
        scored = [...scored, { kept: mask, ...own, beside: other }];
        setSweep(scored);
      }
    };
    setSweepError("");
    scoreTheRest()
      .catch((error) => cancel.signal.aborted || setSweepError(messageOf(error)))
      .then(() => cancel.signal.aborted || sweepAll(false));
    return () => cancel.abort();
  }, [sweeping, pair, examples]);

  useEffect(() => {
    if (!test || (!masked && !sweep.length)) return;
    const scores = ({ errors, loss }: Scores) => {
      return { accuracy: accuracyOf({ errors }, test.labels.length), errors, loss };
    };
    inferencePreview.value = {
      run: subject.id,
      checkpoint: subject.endpoint,
      test_hash: test.hash,
      mask: masked
        ? { kept: masked.kept, ...scores(masked.answers), predictions: masked.answers.predictions }
        : null,
      masks: sweep.map((each) => ({ kept: each.kept, ...scores(each) })),
    };
    return () => {
      inferencePreview.value = null;
    };
  }, [subject, masked, sweep]);

  return {
    ...{ kept, masked, sweep, sweeping, keep, sweepAll },
    ready: Boolean(model && examples),
    busy: Boolean(one.loading) && !kept.every(Boolean),
    error: one.error ?? sweepError,
    clear() {
      keep(whole);
      sweepAll(false);
      setSweep(NO_SCORES);
    },
  };
}
