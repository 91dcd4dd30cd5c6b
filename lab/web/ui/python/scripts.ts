// The visitor's scripts. Each has its own entry in storage, so that opening one never replaces
// another, and two tabs never write over each other's list.
import { computed, signal } from "@preact/signals";
import { EXAMPLES } from "./examples";

const FORMAT = 1;
const PREFIX = "depthlab script ";
const LAST_OPENED = "depthlab last script";

export interface Script {
  id: string;
  name: string;
  code: string;
  created: number;
  /** It came from a link or a file, and has not been run here. */
  unread: boolean;
}

export const examples: Script[] = EXAMPLES.map((example, index) => ({
  ...example,
  id: `example ${index}`,
  created: 0,
  unread: false,
}));

export const scripts = signal<Script[]>([]);
/** The ids of scripts whose latest text the browser refused to keep. */
export const unsaved = signal<ReadonlySet<string>>(new Set());
const chosen = signal("");

export const current = computed(
  () => [...scripts.value, ...examples].find((each) => each.id === chosen.value) ?? examples[0],
);

export function isExample(script: Script): boolean {
  return examples.includes(script);
}

/** Storage can be full, or blocked altogether. */
function tryStorage(action: () => void): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

function put(id: string, script?: Script): void {
  const others = scripts.peek().filter((each) => each.id !== id);
  scripts.value = [...others, ...(script ? [script] : [])].sort((a, b) => a.created - b.created);
}

function read(key: string | null): void {
  if (!key?.startsWith(PREFIX)) return;
  const id = key.slice(PREFIX.length);
  if (unsaved.peek().has(id)) return;
  tryStorage(() => {
    const { format, name, code, created, unread } = JSON.parse(localStorage.getItem(key) ?? "{}");
    const readable = format === FORMAT && typeof name === "string" && typeof code === "string";
    put(id, readable ? { id, name, code, created, unread } : undefined);
  });
}

function markSaved(id: string, saved: boolean): void {
  if (saved !== unsaved.peek().has(id)) return;
  const others = [...unsaved.peek()].filter((each) => each !== id);
  unsaved.value = new Set(saved ? others : [...others, id]);
}

export function keep(script: Script): void {
  const { id, ...fields } = script;
  const text = JSON.stringify({ format: FORMAT, ...fields });
  const saved = tryStorage(() => localStorage.setItem(PREFIX + id, text));
  markSaved(id, saved);
  put(id, script);
}

export function choose(id: string): void {
  chosen.value = id;
  // A reload returns to this tab's script, and a new tab starts from the latest of any.
  tryStorage(() => sessionStorage.setItem(LAST_OPENED, id));
  tryStorage(() => localStorage.setItem(LAST_OPENED, id));
}

export function add(wanted: string, code: string, unread = false): void {
  const taken = new Set(scripts.peek().map((each) => each.name));
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${wanted} ${number}`;
  const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
  keep({ id, name, code, created: Date.now(), unread });
  choose(id);
}

/** Code from a link or a file. Opening the same twice makes no copy. */
export function receive(name: string, text: string): void {
  const code = text.replace(/\r\n?/g, "\n");
  const same = scripts.peek().find((each) => each.code === code);
  if (same) choose(same.id);
  else add(name, code, true);
}

/** The first edit of an example makes a copy. */
export function edit(code: string): void {
  const script = current.peek();
  if (isExample(script)) add(`${script.name} (edited)`, code);
  else keep({ ...script, code });
}

export function remove({ id }: Script): void {
  tryStorage(() => localStorage.removeItem(PREFIX + id));
  markSaved(id, true);
  put(id);
  choose(scripts.peek().at(-1)?.id ?? "");
}

tryStorage(() => {
  for (const key of Object.keys(localStorage)) read(key);
  chosen.value = sessionStorage.getItem(LAST_OPENED) ?? localStorage.getItem(LAST_OPENED) ?? "";
});
addEventListener("storage", (event) => read(event.key));
addEventListener("beforeunload", (event) => {
  if (unsaved.peek().size) event.preventDefault();
});
