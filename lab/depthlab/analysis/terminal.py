"""How a command hands over an analysis: printed, and written to a folder."""

import io
import sys
from pathlib import Path

from depthlab.analysis.model import Analysis
from depthlab.analysis.report import write_report


def present(
    analysis: Analysis, as_json: bool, out: Path | None, source: Path | None = None
) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows cannot hold a minus sign
    print(analysis.to_json() if as_json else analysis, flush=True)
    if out is not None:
        names = ", ".join(path.name for path in write_report(analysis, out, source))
        print(f"\nWrote {names} to {out}", file=sys.stderr)
