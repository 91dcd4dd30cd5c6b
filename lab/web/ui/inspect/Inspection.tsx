// One checkpoint, view by view.
import { useMemo, useState } from "preact/hooks";
import type { RunRecord } from "../../generated/core";
import type { Endpoint } from "../../run/job";
import { withStorage } from "../../storage/client";
import { percent, plural, short, whole } from "../format";
import { RUN_DETAILS } from "../panels";
import { useTask } from "../parts/hooks";
import { Fold, Lazy } from "../parts/Lazy";
import { datasetNames } from "../state/datasets";
import { accuracyOf, type Filter, NO_FILTER, type Sheet, sortOut } from "./answers";
import { Branches } from "./Branches";
import { Confusion } from "./Confusion";
import { Gallery } from "./Gallery";
import { fitsPad, Pad } from "./Pad";
import { PerClass } from "./PerClass";
import { useRemoval } from "./removal";
import { loadExamples, NO_WEIGHTS, type Subject } from "./subject";

interface Props {
  subject: Subject;
  beside?: Subject;
}

export function Inspection({ subject, beside }: Props) {
  const { record, test } = subject;
  return (
    <>
      {test ? (
        <Scored key={test.hash + subject.classes} {...{ subject, beside, test }} />
      ) : (
        <p class="empty">{whyUnscored(record)}</p>
      )}
      {record && <Details {...{ subject, record }} />}
    </>
  );
}

function whyUnscored(record?: RunRecord): string {
  if (!record || record.status === "completed") {
    return "This run read no test data, as pilots and tuning runs never do.";
  }
  const { status, reason, steps } = record;
  return `This run ${status} after ${plural(steps, "step")}, so it has no test scores: ${reason}.`;
}

function Scored({ subject, beside, test }: Props & { test: NonNullable<Subject["test"]> }) {
  const [filter, setFilter] = useState(NO_FILTER);
  const examples = useTask(
    (signal) => loadExamples(subject, signal),
    [test.labels.length, datasetNames.value],
  );
  const removal = useRemoval(subject, beside, examples.value);
  const { masked } = removal;
  const sheet = useMemo((): Sheet => {
    const { name, classes, spec } = subject;
    const other = beside?.test && {
      name: beside.name === name ? `${name}, seed ${beside.spec.seed}` : beside.name,
      answers: beside.test.answers,
    };
    return {
      ...{ classes, labels: test.labels, loss: spec.loss },
      name: masked ? `${name} ${masked.name}` : name,
      answers: masked?.answers ?? test.answers,
      beside: other ?? (masked && { name: `${name}, all branches`, answers: test.answers }),
    };
  }, [subject, beside, masked]);
  const choose = (next: Partial<Filter>) => {
    setFilter({ ...NO_FILTER, ...next });
    document.querySelector(".inspect-gallery")?.scrollIntoView({ block: "nearest" });
  };
  // Each scored mask, and each run that ends meanwhile, would otherwise draw them all again.
  const views = useMemo(
    () => (
      <>
        <Gallery {...{ sheet, examples, filter }} onFilter={setFilter} />
        <div class="inspect-classes" data-many={subject.classes.length > 12}>
          <PerClass {...{ sheet, filter }} onFilter={choose} />
          <Confusion {...{ sheet, filter }} onFilter={choose} />
        </div>
        {fitsPad(subject) && <Pad {...{ subject, beside, sheet }} kept={masked?.kept} />}
      </>
    ),
    [sheet, examples.value, examples.error, filter],
  );
  return (
    <>
      <Totals sheet={sheet} />
      {!subject.record && (
        <p class="muted">
          The file's {subject.endpoint} checkpoint, scored here on {subject.spec.dataset}.
        </p>
      )}
      <Branches {...{ subject, beside, removal }} examplesProblem={examples.error} />
      {views}
    </>
  );
}

function Totals({ sheet }: { sheet: Sheet }) {
  const { name, labels, answers, beside } = sheet;
  const found = useMemo(() => sortOut(sheet, NO_FILTER), [sheet]);
  const count = labels.length;
  const total = (title: string, value: string, note = "") => (
    <div>
      <dt>{title}</dt>
      <dd>
        <b>{value}</b> <span class="muted">{note}</span>
      </dd>
    </div>
  );
  return (
    <div class="inspect-totals" role="status">
      <p class="inspect-legend">
        <span>{name}</span> {beside && <span class="beside">{beside.name}</span>}
      </p>
      <dl>
        {total(
          "Test accuracy",
          percent(accuracyOf(answers, count)),
          beside && `beside ${percent(accuracyOf(beside.answers, count))}`,
        )}
        {total("Loss", short(answers.loss, 3), beside && `beside ${short(beside.answers.loss, 3)}`)}
        {total("Wrong", whole(answers.errors), `of ${whole(count)}`)}
        {beside && total("Newly wrong", whole(found["newly-wrong"].length))}
        {beside && total("Repaired", whole(found.repaired.length))}
      </dl>
    </div>
  );
}

function Details({ subject, record }: { subject: Subject; record: RunRecord }) {
  const props = useMemo(() => {
    const weights = async (endpoint: Endpoint) => {
      const kept = await withStorage((api) => api.weights(subject.stored ?? "", endpoint));
      if (!kept) throw new Error(NO_WEIGHTS);
      return kept;
    };
    return { record, endpoint: subject.endpoint, weights };
  }, [subject]);
  const whyNoModel = record.status === "completed" ? NO_WEIGHTS : "Only a completed run has one.";
  return (
    <section class="inspect-details" aria-label="More of this run">
      {RUN_DETAILS.map((panel) => (
        <Fold key={panel.id} title={panel.title}>
          {panel.id === "model" && !subject.model ? (
            <p class="muted">{whyNoModel}</p>
          ) : (
            <Lazy key={subject.id} {...{ panel, props }} />
          )}
        </Fold>
      ))}
    </section>
  );
}
