"""The analysis of the runs on show in the page."""

import msgspec

from depthlab.analysis.csv_file import write_csv
from depthlab.analysis.loose import analyze_records
from depthlab.analysis.model import Analysis
from depthlab.analysis.study import analyze_study, results_from
from depthlab.record import Record
from depthlab.studies.plan import Plan
from depthlab.studies.results import decode_file


def ready() -> None:
    """Calling this imports the analysis ahead of its use."""


def analyze(records: bytes, manifest: bytes | None, title: str) -> Analysis:
    """`records` is a JSON object by id. With a study's manifest, they are read as that study."""
    by_id = msgspec.json.decode(records, type=dict[str, Record])
    if manifest is None:
        return analyze_records(by_id, title=title)
    results = results_from(decode_file("the study", manifest, Plan), by_id.values())
    # A stopped or failed run answers no planned run, but its reason is worth more than "missing".
    for id, record in by_id.items():
        if record.status in ("stopped", "failed"):
            results.records.setdefault(id, record)
    return analyze_study(results)


def csv(records: bytes, manifest: bytes | None, title: str) -> str:
    return write_csv(analyze(records, manifest, title))
