// Light or dark: the system's choice, until the visitor makes their own.
import { tried } from "./state/setup";

const KEY = "depthlab theme";

export function restoreTheme(): void {
  document.documentElement.dataset.theme = tried(() => localStorage.getItem(KEY)).value ?? "";
}

export function toggleTheme(): void {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (dataset.theme || system) === "dark" ? "light" : "dark";
  dataset.theme = next === system ? "" : next;
  tried(() => localStorage.setItem(KEY, dataset.theme ?? ""));
}
