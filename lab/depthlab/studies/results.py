"""What a study has produced so far, and reading that back from the files of a results folder."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from depthlab.errors import LabError, field_first
from depthlab.record import Record, parse_record
from depthlab.studies.budget import Entry
from depthlab.studies.plan import Plan, is_run_of
from depthlab.studies.selection import Selection, at_selected_rate, select_rates

MANIFEST = "manifest.json"
SELECTION = "selection.json"
LEDGER = "ledger.jsonl"
CHECKSUMS = "checksums.jsonl"
RESULTS_MARKS = (MANIFEST, CHECKSUMS)  # together, they tell a results folder from other data
RUNS = "runs"

ReadFile = Callable[[str], bytes | None]  # by path within the folder; None if there is no such file
T = TypeVar("T")


class Checksum(Struct):
    format: int
    run: str
    sha256: str


class Fault(Struct):
    kind: Literal["malformed", "tampered"]
    reason: str


class Results(Struct, kw_only=True):
    plan: Plan
    records: dict[str, Record] = {}  # by run name
    digests: dict[str, str] = {}
    faults: dict[str, Fault] = {}  # records that are there but cannot be used
    selection: Selection | None = None
    ledger: list[Entry] = []
    unfinished: str = ""  # why the driver stopped short

    def is_finished(self, name: str) -> bool:
        """A diverged run is a result. A stopped or failed one is to be tried again."""
        return name in self.records and self.records[name].status in ("completed", "diverged")

    def selection_fault(self) -> str | None:
        """Why the frozen selection no longer follows from the tuning records."""
        if self.selection is None:
            return None
        for run in self.plan.stage("tuning"):
            if not self.is_finished(run.name):
                return f"it was frozen with {run.name}, which is now missing or changed"
        if select_rates(self.plan, self.records, self.digests) != self.selection:
            return "it does not agree with the tuning records"
        return None


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def record_path(name: str) -> str:
    return f"{RUNS}/{name}.json"


def read_file_in(root: Path, name: str) -> bytes | None:
    path = root / name
    return path.read_bytes() if path.is_file() else None


def read_results(read_file: ReadFile) -> Results:
    """Read the records that the manifest names, and no others."""
    manifest, frozen = read_file(MANIFEST), read_file(SELECTION)
    if manifest is None:
        raise LabError(f"there is no {MANIFEST}")
    results = Results(
        plan=decode_file(MANIFEST, manifest, Plan),
        selection=None if frozen is None else decode_file(SELECTION, frozen, Selection),
        ledger=read_lines(read_file, LEDGER, Entry),
    )
    checksums = {(each.run, each.sha256) for each in read_lines(read_file, CHECKSUMS, Checksum)}
    for name in sorted({name for name, _ in checksums} - {run.name for run in results.plan.runs}):
        results.faults[name] = Fault("tampered", f"it was trained here, but {MANIFEST} omits it")
    for planned in results.plan.runs:
        name = planned.name
        if not name.replace("-", "").replace("_", "").isalnum():
            raise LabError(f"{MANIFEST}: {name!r} is not the name of a run")
        if (data := read_file(record_path(name))) is None:
            continue
        try:
            record = parse_record(data)
        except LabError as error:
            results.faults[name] = Fault("malformed", str(error))
            continue
        run, digest = at_selected_rate(planned, results.selection), sha256(data)
        if (name, digest) not in checksums:
            results.faults[name] = Fault("tampered", f"its SHA-256 is not the one in {CHECKSUMS}")
        elif run and (record.arm != run.arm or not is_run_of(run.spec, record.spec)):
            results.faults[name] = Fault("tampered", "its settings are not those of the study")
        elif run:
            results.records[name], results.digests[name] = record, digest
        else:
            results.faults[name] = Fault("tampered", f"{SELECTION} holds no rate for it")
    return results


class _Versioned(Struct):
    format: int


def decode_file(name: str, data: bytes, kind: type[T]) -> T:
    try:
        text = data.decode("utf-8-sig")
        version = msgspec.json.decode(text, type=_Versioned).format
        if version != 1:
            raise LabError(f"{name}: this release reads format 1, not {version}")
        return msgspec.json.decode(text, type=kind)
    except msgspec.ValidationError as error:
        raise LabError(f"{name}: {field_first(error)}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise LabError(f"{name}: {error}") from None


def read_lines(read_file: ReadFile, name: str, kind: type[T]) -> list[T]:
    entries = []
    for line in (read_file(name) or b"").splitlines():
        # A line that was cut short by a kill or a full disk lacks its only closing brace.
        if line.rstrip().endswith(b"}"):
            entries.append(decode_file(name, line, kind))
    return entries
