"""Where the driver keeps what it finishes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol

import msgspec

from depthlab.record import Record
from depthlab.spec import Spec
from depthlab.studies.budget import Entry
from depthlab.studies.plan import SIZES, Plan, PlannedRun, is_run_of
from depthlab.studies.results import Results, sha256
from depthlab.studies.selection import Selection


class Store(Protocol):
    def begin(self, plan: Plan) -> Results:
        """Take on a plan, and return what is already known of it."""

    def recall(self, run: PlannedRun) -> tuple[Record, str] | None:
        """A record, with its SHA-256, that `begin` could not tie to the run."""

    def save(self, run: PlannedRun, record: Record) -> str:
        """Keep a record, and return its SHA-256."""

    def freeze(self, selection: Selection) -> None: ...

    def log(self, entry: Entry) -> None: ...


class MemoryStore:
    """Keeps nothing itself. A run is not trained if a record of its arm and spec is handed in."""

    def __init__(self, finished: Iterable[Record] = ()) -> None:
        self._finished: dict[tuple[str, Spec], list[Record]] = defaultdict(list)
        for record in finished:
            if record.status in ("completed", "diverged"):
                self._finished[record.arm, _unsized(record.spec)].append(record)

    def begin(self, plan: Plan) -> Results:
        return Results(plan=plan)

    def recall(self, run: PlannedRun) -> tuple[Record, str] | None:
        for record in self._finished.get((run.arm, _unsized(run.spec)), []):
            if is_run_of(run.spec, record.spec):
                return record, self.save(run, record)
        return None

    def save(self, run: PlannedRun, record: Record) -> str:
        return sha256(msgspec.json.encode(record))

    def freeze(self, selection: Selection) -> None:
        pass

    def log(self, entry: Entry) -> None:
        pass


def _unsized(spec: Spec) -> Spec:
    """A record's sizes may have shrunk to fit its dataset."""
    return msgspec.structs.replace(spec, **dict.fromkeys(SIZES, 0))
