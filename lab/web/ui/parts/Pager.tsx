import { useState } from "preact/hooks";
import { whole } from "../format";

/** One page of `items`, and the control that turns it. A change of `key` goes back to the first. */
export function usePages<T>(items: T[], size: number, label: string, key = "") {
  const [chosen, choose] = useState({ key, page: 0 });
  const last = Math.max(0, Math.ceil(items.length / size) - 1);
  const page = chosen.key === key ? Math.min(chosen.page, last) : 0;
  const shown = items.slice(page * size, (page + 1) * size);
  const turn = (text: string, to: number) => (
    <button
      type="button"
      aria-label={`${text} ${label}`}
      disabled={to < 0 || to > last}
      onClick={() => choose({ key, page: to })}
    >
      {text}
    </button>
  );
  const pager = last > 0 && (
    <div class="row pager">
      <span class="muted">
        {whole(page * size + 1)}–{whole(page * size + shown.length)} of {whole(items.length)}
      </span>
      {turn("Previous", page - 1)}
      {turn("Next", page + 1)}
    </div>
  );
  return [shown, pager] as const;
}
