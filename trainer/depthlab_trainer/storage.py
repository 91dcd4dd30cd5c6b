"""The trainer's part of a results folder: DIR/checkpoints and DIR/weights."""

import hashlib
from pathlib import Path

import msgspec

from depthlab.executor import Job
from depthlab.record import Record, parse_record
from depthlab.studies.folder import write_atomically
from depthlab.studies.results import record_path
from depthlab_trainer.events import Event, SavedState, SavedWeights

CHECKPOINTS, WEIGHTS = "checkpoints", "weights"


class RunFiles:
    """One job's files. Their names hold a digest of its spec, so no other run's can match."""

    def __init__(self, out: Path, job: Job) -> None:
        digest = hashlib.sha256(msgspec.json.encode([job.arm, job.spec])).hexdigest()
        self.key = f"{job.name}-{digest[:12]}"
        self.weights = out / WEIGHTS
        self.state = out / CHECKPOINTS / f"{self.key}.npz"
        # This stands in for the state until the driver has stored the record itself.
        self.record = out / CHECKPOINTS / f"{self.key}.finished"

    def saved_state(self) -> bytes | None:
        return self.state.read_bytes() if self.state.exists() else None

    def finished(self) -> Record | None:
        return parse_record(self.record.read_bytes()) if self.record.exists() else None

    def keep(self, event: Event) -> None:
        if isinstance(event, SavedState):
            write(self.state, event.content)
        elif isinstance(event, SavedWeights):
            write(self.weights / f"{self.key}.{event.endpoint}.safetensors", event.content)
        elif isinstance(event, Record) and event.status != "failed":
            write(self.record, msgspec.json.encode(event))
            self.state.unlink(missing_ok=True)


def tidy(out: Path) -> None:
    """Remove what is left of each run whose record the driver has stored."""
    for finished in (out / CHECKPOINTS).glob("*.finished"):
        stored = out / record_path(finished.stem.rpartition("-")[0])
        if stored.exists() and stored.read_bytes() == finished.read_bytes():
            finished.with_suffix(".npz").unlink(missing_ok=True)
            finished.unlink()


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        write_atomically(path, content)
    except OSError as error:  # a full disk names no file
        raise OSError(error.errno, error.strerror, str(path)) from None
