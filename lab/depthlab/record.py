"""The run record: what every executor writes and the analysis reads. See docs/formats.md."""

from typing import Literal

import msgspec
from msgspec import Struct

from depthlab.errors import LabError, field_first
from depthlab.spec import Spec

RECORD_FORMAT = 1

Status = Literal["completed", "diverged", "stopped", "failed"]


class Score(Struct, kw_only=True):
    loss: float
    accuracy: float  # a fraction
    errors: int


class TestScore(Score, kw_only=True):
    predictions: list[int]
    wrong: list[int]  # positions among the test examples


class TestResults(Struct, kw_only=True):
    labels: list[int]
    hash: str  # of the test examples
    selected: TestScore
    final: TestScore
    initial: Score | None = None  # of the untrained network, under squared error


class CheckpointDiagnostics(Struct, kw_only=True):
    probe: Score  # on the first 10,000 training examples
    zero_logit_share: float  # this and the counts: on the first 2,048 validation examples
    prediction_counts: list[int]


class Checkpoint(Struct, kw_only=True):
    epoch: int
    steps: int  # so far
    train_seconds: float  # so far
    train_loss: float  # the mean over this epoch's examples
    validation: Score
    diagnostics: CheckpointDiagnostics | None = None


class GradientNorms(Struct, kw_only=True):
    epoch: int
    layers: list[float | None]  # None where the branch was dropped


class Diagnostics(Struct, kw_only=True):
    gradient_norms: list[GradientNorms]
    train_selected: Score | None = None  # on the whole training set
    train_final: Score | None = None


class Seconds(Struct, kw_only=True):
    train: float
    evaluate: float
    total: float
    qualify: float = 0.0  # not part of the total
    setup: float | None = None  # the trainer's graph capture
    prepare: float | None = None  # the trainer's orders and gates


class Hashes(Struct, kw_only=True):
    """SHA-256 digests. `order` and `gates` cover the steps that ran."""

    init: str
    order: str
    gates: str
    data: str
    split: str


class Attempt(Struct, kw_only=True):
    """One engine, or one fast path of the trainer, tried before the run."""

    backend: str
    passed: bool
    reason: str
    seconds: float
    step_ms: float | None = None


class Environment(Struct, kw_only=True):
    device: str
    software: dict[str, str]
    source_hash: str
    variant: str  # which build or fast path of the backend
    precision: str = "float32"
    concurrency: int = 1  # runs side by side on the device


class DataShape(Struct, kw_only=True):
    shape: list[int]  # of one example
    classes: list[str]


class Record(Struct, kw_only=True):
    format: int
    status: Status
    reason: str = ""  # why the run did not complete
    arm: str
    spec: Spec
    backend: str
    started: str  # ISO 8601, UTC
    data: DataShape
    steps: int
    skips: list[int]  # per branch, the steps in which it was dropped
    history: list[Checkpoint]
    selected_epoch: int | None
    test: TestResults | None
    seconds: Seconds
    hashes: Hashes
    environment: Environment
    attempts: list[Attempt] = []
    diagnostics: Diagnostics | None = None


class _Versioned(Struct):
    format: int


def parse_record(text: bytes | str) -> Record:
    try:
        version = msgspec.json.decode(text, type=_Versioned).format
        if version != RECORD_FORMAT:
            raise LabError(f"format: this release reads record format 1, not {version}")
        return msgspec.json.decode(text, type=Record)
    except msgspec.ValidationError as error:
        raise LabError(field_first(error)) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise LabError(f"not a run record: {error}") from None
