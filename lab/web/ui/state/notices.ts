// Messages that stay until they are dismissed.
import { signal } from "@preact/signals";
import { messageOf } from "../../errors";

export interface Notice {
  text: string;
  kind: "info" | "error";
}

export const notices = signal<Notice[]>([]);

export function notify(text: string, kind: Notice["kind"] = "info"): void {
  if (notices.peek().every((notice) => notice.text !== text)) {
    notices.value = [...notices.peek(), { text, kind }];
  }
}

export function dismiss(notice: Notice): void {
  notices.value = notices.value.filter((each) => each !== notice);
}

/** Do something for the visitor, and tell them if it fails. `what` completes "Could not". */
export async function attempt(what: string, action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    notify(`Could not ${what}: ${messageOf(error)}`, "error");
  }
}
