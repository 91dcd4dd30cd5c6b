"""A results folder that survives a kill or a full disk, and belongs to one study."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from depthlab.errors import LabError
from depthlab.record import Record
from depthlab.studies.budget import Entry
from depthlab.studies.plan import Plan, PlannedRun
from depthlab.studies.results import (
    CHECKSUMS,
    LEDGER,
    MANIFEST,
    RUNS,
    SELECTION,
    Checksum,
    Results,
    decode_file,
    read_file_in,
    read_lines,
    read_results,
    record_path,
    sha256,
)
from depthlab.studies.selection import Selection

SET_ASIDE = "set-aside"
REPORT = "report"


class FolderStore:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._read = partial(read_file_in, root)
        self._retuned: Results | None = None

    def peek(self, plan: Plan) -> Results:
        """What `begin` would find, without writing. Refuses a folder of another study."""
        if (manifest := self._read(MANIFEST)) is not None:
            difference = _difference(decode_file(str(self.root / MANIFEST), manifest, Plan), plan)
            if difference:
                raise LabError(f"{self.root} holds another study ({difference}); use a new folder")
            return msgspec.structs.replace(read_results(self._read), plan=plan)
        taken = [*self.root.glob(f"{RUNS}/*"), *self.root.glob(f"{REPORT}/*")]
        taken += [self.root / name for name in (SELECTION, LEDGER, CHECKSUMS)]
        if any(path.exists() for path in taken):
            raise LabError(f"{self.root} holds results but no {MANIFEST}; use a new folder")
        return Results(plan=plan)

    def begin(self, plan: Plan) -> Results:
        self._finish_saves()
        results = self.peek(plan)
        (self.root / RUNS).mkdir(exist_ok=True)
        write_atomically(self.root / MANIFEST, _readable(plan))
        return results

    def recall(self, run: PlannedRun) -> tuple[Record, str] | None:
        """A confirmation run outlives a new tuning that selects the same rate."""
        if not run.tuned or self._read(record_path(run.name)) is None:
            return None
        results = self._retuned = self._retuned or read_results(self._read)
        if not results.is_finished(run.name):
            return None
        return results.records[run.name], results.digests[run.name]

    def save(self, run: PlannedRun, record: Record) -> str:
        path, data = self.root / record_path(run.name), msgspec.json.encode(record)
        staged, digest = _stage(path, data), sha256(data)
        # The checksum goes first, so that no record is ever in place without one.
        self._append(CHECKSUMS, Checksum(1, run.name, digest))
        self._put_in_place(staged, path)
        return digest

    def freeze(self, selection: Selection) -> None:
        write_atomically(self.root / SELECTION, _readable(selection))

    def log(self, entry: Entry) -> None:
        self._append(LEDGER, entry)

    def _put_in_place(self, staged: Path, path: Path) -> None:
        if path.exists():  # failed, stopped or damaged, and kept all the same
            (self.root / SET_ASIDE).mkdir(exist_ok=True)
            path.replace(
                self.root / SET_ASIDE / f"{path.stem}-{sha256(path.read_bytes())[:8]}.json"
            )
        staged.replace(path)

    def _finish_saves(self) -> None:
        """Complete each save that was cut off after its checksum."""
        for checksum in read_lines(self._read, CHECKSUMS, Checksum):
            path = self.root / record_path(Path(checksum.run).name)
            staged = _staged(path)
            if staged.exists() and sha256(staged.read_bytes()) == checksum.sha256:
                self._put_in_place(staged, path)

    def _append(self, name: str, entry: msgspec.Struct) -> None:
        with (self.root / name).open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * torn + msgspec.json.encode(entry) + b"\n")
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def open_folder(root: Path) -> Iterator[FolderStore]:
    """Hold a results folder. The system lifts the lock if the process dies."""
    root.mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise LabError(f"{root} is in use by another command") from None
    try:
        yield FolderStore(root)
    finally:
        lock.release()


def write_atomically(path: Path, data: bytes) -> None:
    _stage(path, data).replace(path)


def _staged(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def _stage(path: Path, data: bytes) -> Path:
    staged = _staged(path)
    try:
        with staged.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        staged.unlink(missing_ok=True)
        raise
    return staged


def _readable(value: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1)


def _difference(old: Plan, new: Plan) -> str | None:
    """A study may gain seeds, arms and cohorts. Any other change makes it another study."""
    runs = {run.name: run for run in new.runs}
    for before in old.runs:
        after = runs.get(before.name)
        if after is None:
            return f"this one has no run {before.name}"
        fields = before.spec.__struct_fields__
        changed = [f for f in fields if getattr(before.spec, f) != getattr(after.spec, f)]
        if changed or before.tuned != after.tuned:
            return f"{before.name} differs in {', '.join(changed) or 'tuning'}"
    if old.stage("tuning") and len(old.stage("tuning")) != len(new.stage("tuning")):
        return "its tuning runs differ"
    for dataset, digest in old.datasets.items():
        if new.datasets.get(dataset) != digest:
            return f"the dataset {dataset} has changed"
    return None
