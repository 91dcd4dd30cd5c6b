// Run, and going on with a plan that was cut short.
import { messageOf } from "../../errors";
import { BACKEND_CHOICES } from "../../pool/choose";
import { python } from "../../python/python";
import { withStorage } from "../../storage/client";
import { isFinished, type RunRow, type StoredPlan } from "../../storage/types";
import { readLink, writeLink } from "./link";
import { designOf, type Job, jobsOf } from "./plans";
import { findRunningPlans, runningPlans } from "./presence";
import { rowsInOrder } from "./runs";
import { beginPlan, type Session } from "./session";
import type { Setup } from "./setup";
import { studyOf } from "./study";

export async function runSetup(from: Setup): Promise<void> {
  const [link, { backend }] = [writeLink(from), from];
  if (from.plan === "study") {
    const { title, text } = await studyOf(from);
    const session = beginPlan({ title: title || "Study", link, backend, study: text });
    return conduct(session, () => runStudy(session, text, []));
  }
  const design = designOf(from);
  const session = beginPlan({ title: design.title, link, backend });
  return conduct(session, () => runJobs(session, jobsOf(design), []));
}

export async function goOn(plan: StoredPlan): Promise<void> {
  await findRunningPlans();
  if (runningPlans.value.has(plan.id)) throw new Error("another tab is running this plan");
  const { setup } = readLink(plan.link);
  const finished = rowsInOrder.value.filter((row) => row.plan === plan.id && isFinished(row));
  // Runs pair only on one engine, and `auto` might choose another this time.
  const backend = BACKEND_CHOICES.find((each) => each === finished[0]?.backend) ?? setup.backend;
  const session = beginPlan({ ...plan, backend });
  return conduct(session, () =>
    plan.study
      ? runStudy(session, plan.study, finished)
      : runJobs(session, jobsOf(designOf(setup)), finished),
  );
}

async function conduct(session: Session, work: () => Promise<string>): Promise<void> {
  await session.end(await Promise.resolve().then(work).catch(messageOf));
}

async function runJobs(session: Session, jobs: Job[], finished: RunRow[]): Promise<string> {
  // The findings will need Python, and report it if it fails to load. A lone run has every core.
  if (jobs.length > 1) python.call("depthlab.page.findings.ready").catch(() => {});
  const names = new Set(finished.map((row) => row.name));
  const queue = jobs.filter((job) => !names.has(job.name)).values();
  const slot = async () => {
    for (const job of queue) await session.run(job);
  };
  await Promise.all(Array.from({ length: await session.open(jobs) }, slot));
  return "";
}

async function runStudy(session: Session, text: string, finished: RunRow[]): Promise<string> {
  const records = await withStorage((api) => api.records(finished.map((r) => [r.name, r.id])));
  const { signal } = session;
  const driven = python.call<string>("depthlab.page.studies.run_text", [text, session, records], {
    signal,
  });
  // Stop must answer even while Python is still loading.
  const stopped = new Promise<string>((resolve) =>
    signal.addEventListener("abort", () => resolve("")),
  );
  return Promise.race([driven, stopped]);
}
