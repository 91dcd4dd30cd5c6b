// An import in progress: its preview or its problem, beside its options.

import { whole } from "../format";
import { pathOf } from "./dropped";
import { ImportOptions } from "./ImportOptions";
import { PreviewView } from "./PreviewView";
import type { ImportSession } from "./session";

const REMEDIES = {
  skip_bad: "Leave out what cannot be read",
  skip_rare: "Leave out these classes",
};

export function ImportView({ session, onKeep }: { session: ImportSession; onKeep(): void }) {
  const [files, report, work] = [session.files.value, session.report.value, session.work.value];
  const tops = [...new Set(files.map((file) => pathOf(file).split("/")[0]))];
  const remedy = REMEDIES[report?.option as keyof typeof REMEDIES];
  return (
    <>
      <div class="own-head">
        <h3>{tops.length > 1 ? `${tops[0]} and ${whole(tops.length - 1)} more` : tops[0]}</h3>
        <div class="row">
          <button type="button" onClick={() => session.close()}>
            Cancel
          </button>
          <button
            type="button"
            class="primary"
            disabled={!!work || !report?.preview}
            onClick={onKeep}
          >
            Keep and use
          </button>
        </div>
      </div>
      <div class="own-work muted" role="status">
        {work && (
          <>
            <progress
              aria-label={work.text}
              {...(work.total && { value: work.done, max: work.total })}
            />
            {work.text}
            {work.total ? `: ${whole(work.done ?? 0)} of ${whole(work.total)}` : "…"}
          </>
        )}
      </div>
      {report && (
        <div class="own-body">
          <div class="stack" aria-busy={!!work}>
            {report.preview && <PreviewView preview={report.preview} />}
            {report.problem && (
              <p class="error" role="alert">
                {report.problem}
              </p>
            )}
            {remedy && (
              <div>
                <button type="button" onClick={() => session.change({ [report.option]: true })}>
                  {remedy}
                </button>
              </div>
            )}
          </div>
          <ImportOptions session={session} report={report} />
        </div>
      )}
    </>
  );
}
