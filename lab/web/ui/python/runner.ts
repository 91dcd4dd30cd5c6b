// Running a script, in an interpreter of its own so that Stop can end it.
import { signal } from "@preact/signals";
import { messageOf } from "../../errors";
import type { Analysis } from "../../generated/page";
import { manifestOf } from "../../lab";
import { Python } from "../../python/python";
import { short } from "../format";
import { datasetNames } from "../state/datasets";
import { Host } from "./host";
import { current, keep } from "./scripts";

/** How long a stopped script has to end by itself, and so to keep its variables. */
const GRACE_MS = 500;
const REDRAW_MS = 80;
const PACKAGES = ["numpy"];

type TextKind = "out" | "error" | "note";
export type Block = { kind: TextKind; text: string } | { kind: "analysis"; analysis: Analysis };

export interface Failure {
  text: string;
  line: number | null;
}

export interface Lines {
  text: string;
  first: number;
}

export const running = signal(false);
export const status = signal("");
export const output = signal<Block[]>([]);
export const failure = signal<Failure | null>(null);

const interpreter = new Python();
let cancel = new AbortController();
let blocks: Block[] = [];
let redraw = 0;

export function warmUp(): Promise<unknown> {
  return interpreter.call("depthlab.page.script.ready", [], { packages: PACKAGES });
}

function draw(): void {
  clearTimeout(redraw);
  redraw = 0;
  output.value = [...blocks];
}

function append(block: Block): void {
  const last = blocks.at(-1);
  if (block.kind !== "analysis" && block.kind !== "note" && last?.kind === block.kind) {
    blocks[blocks.length - 1] = { ...block, text: last.text + block.text };
  } else {
    blocks.push(block);
  }
  redraw ||= setTimeout(draw, REDRAW_MS);
}

export function stop(): void {
  cancel.abort();
}

/** The whole of the script on show, or some of its lines. */
export async function run(selection?: Lines): Promise<void> {
  if (running.value) return;
  const script = current.value;
  if (script.unread) keep({ ...script, unread: false });
  cancel = new AbortController();
  const stopped = cancel.signal;
  const host = new Host(`Python: ${script.name}`, stopped, stop);
  [blocks, running.value, failure.value, status.value] = [[], true, null, "Starting Python"];
  draw();

  let [grace, killed] = [0, false];
  const kill = () => {
    killed = true;
    interpreter.terminate();
  };
  const onStop = () => {
    status.value = "Stopping";
    grace = setTimeout(kill, GRACE_MS);
  };
  stopped.addEventListener("abort", onStop);
  let began = 0;
  try {
    await warmUp();
    stopped.throwIfAborted();
    [began, status.value] = [performance.now(), "Running"];
    failure.value = await execute(selection?.text ?? script.code, selection?.first, host, stopped);
  } catch (error) {
    if (!stopped.aborted) {
      failure.value = { text: messageOf(error), line: null };
      kill(); // it never started, or has broken beyond what a traceback can tell
    }
  }
  stopped.removeEventListener("abort", onStop);
  clearTimeout(grace);
  await host.endPlan();
  draw();
  const lost = killed && began ? " Python was restarted, so its variables are gone." : "";
  if (stopped.aborted) {
    failure.value = null;
    status.value = `Stopped. Finished runs are kept.${lost}`;
    warmUp().catch(() => {});
  } else {
    const seconds = short((performance.now() - began) / 1000, 2);
    status.value = failure.value ? `Ended with an error.${lost}` : `Finished in ${seconds} s.`;
  }
  running.value = false;
}

function execute(source: string, first: number | undefined, host: Host, signal: AbortSignal) {
  const manifests = Object.fromEntries(datasetNames.value.map((name) => [name, manifestOf(name)]));
  const print = (kind: TextKind, text: string) => append({ kind, text });
  const show = (analysis: Analysis) => append({ kind: "analysis", analysis });
  const args = [source, first ?? null, manifests, { ...host, print, show }];
  return interpreter.call<Failure | null>("depthlab.page.script.execute", args, { signal });
}
