import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { offlineReady } from "../../offline/register";
import { withStorage } from "../../storage/client";
import { type RunRow, WEIGHT_BUDGET_BYTES } from "../../storage/types";
import { plural } from "../format";
import { Dialog } from "../parts/Dialog";
import { FileButton } from "../parts/FileButton";
import { Help } from "../parts/Help";
import { useTask } from "../parts/hooks";
import { Waiting } from "../parts/Lazy";
import { attempt } from "../state/notices";
import { deleteRuns, rows } from "../state/runs";
import { activeSession } from "../state/session";
import { exportCsv, exportJson, importing, importResults } from "../state/transfer";
import { scopeRows, ticked } from "../state/view";

const HELP =
  "Exports hold the runs whose findings are on show. JSON has all: settings, qualification, history, timings, hashes, predictions, probabilities and confusion matrices. Import takes such a file, single records, or a trainer's results folder, zipped or not.";

export function Toolbar({ children }: { children: ComponentChildren }) {
  const [exporting, setExporting] = useState(false);
  const count = scopeRows.value.length;
  const save = (action: () => Promise<void>) => async () => {
    setExporting(true);
    await attempt("export", action);
    setExporting(false);
  };
  const take = {
    disabled: importing.value !== null,
    onFiles: (files: File[]) =>
      attempt("import", () =>
        importResults(new Map(files.map((f) => [f.webkitRelativePath || f.name, f]))),
      ),
  };
  return (
    <div class="row toolbar">
      <span class="row">{children}</span>
      <span class="row">
        {exporting && <Waiting>Exporting {plural(count, "run")}</Waiting>}
        {importing.value !== null && <Waiting>Importing: {plural(importing.value, "run")}</Waiting>}
        <button type="button" disabled={!count || exporting} onClick={save(exportJson)}>
          Export JSON
        </button>
        <button type="button" disabled={!count || exporting} onClick={save(exportCsv)}>
          Export CSV
        </button>
        <FileButton accept=".json,.zip" multiple {...take}>
          Import files…
        </FileButton>
        <FileButton folder {...take}>
          Import a folder…
        </FileButton>
        <Help about="export and import" text={HELP} />
      </span>
    </div>
  );
}

export function StorageLine() {
  const settled = activeSession.value ? null : rows.value;
  const { value: bytes } = useTask(() => withStorage((api) => api.weightBytes()), [settled]);
  return (
    <p class="muted small" id="storage">
      Results stay in this browser until you delete them. Weights have a budget of{" "}
      {WEIGHT_BUDGET_BYTES / 1e6} MB
      {bytes ? `, of which ${Math.ceil(bytes / 1e6)} MB are used` : ""}; past it, the oldest go
      first.{offlineReady.value && " The lab now works offline."}
    </p>
  );
}

export function DeleteDialog({ doomed, onClose }: { doomed: RunRow[]; onClose(): void }) {
  const confirm = async () => {
    await attempt("delete the runs", () => deleteRuns(doomed));
    ticked.value = new Set();
    onClose();
  };
  return (
    <Dialog title={`Delete ${plural(doomed.length, "run")}?`} onClose={onClose}>
      <p>Their results and weights will be gone from this browser for good.</p>
      <div class="row">
        <button type="button" class="primary" onClick={confirm}>
          Delete
        </button>
      </div>
    </Dialog>
  );
}
