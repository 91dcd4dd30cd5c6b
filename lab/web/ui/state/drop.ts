// Files dropped anywhere on the page go to whichever part reads them.
import { attempt } from "./notices";
import { openStudyFile } from "./study";
import { importResults } from "./transfer";
import { dropped, droppedScript, openPanel } from "./view";

export function acceptDrops(): void {
  const carriesFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
  addEventListener("dragover", (event) => carriesFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (event.defaultPrevented || !event.dataTransfer || !carriesFiles(event)) return;
    event.preventDefault();
    const files = [...event.dataTransfer.files];
    const entries = [...event.dataTransfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
    attempt("open that", () => route(files, entries));
  });
}

async function route(files: File[], entries: FileSystemEntry[]): Promise<void> {
  if (files.length === 1 && /\.toml$/i.test(files[0].name)) return openStudyFile(files[0]);
  if (files.length === 1 && /\.py$/i.test(files[0].name)) {
    droppedScript.value = files[0];
    return openPanel("python");
  }
  if (files.every((file) => /\.json$/i.test(file.name))) {
    return importResults(new Map(files.map((file) => [file.name, file])));
  }
  dropped.value = { files, entries };
  openPanel("own");
}
