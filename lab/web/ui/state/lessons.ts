// The lessons, which are fetched when first wanted.
import { signal } from "@preact/signals";
import type { Lesson } from "../lessons/lessons";
import { attempt } from "./notices";

export const lessons = signal<Lesson[]>([]);

export function loadLessons(): Promise<void> {
  return attempt("load the lessons", async () => {
    lessons.value = (await import("../lessons/lessons")).LESSONS;
  });
}
