"""What an analysis holds: the output of `depthlab analyze --json`, and the page's findings."""

from typing import Literal

import msgspec
from msgspec import Struct

from depthlab.analysis.figures import Chart, Table
from depthlab.record import Status

ANALYSIS_FORMAT = 1


class Spread(Struct):
    mean: float
    sd: float | None  # the sample SD; None for one seed
    n: int


class Interval(Struct):
    """The mean of per-seed values, with its 95% Student-t interval. One seed gives none."""

    mean: float
    low: float | None
    high: float | None
    n: int


class Outcome(Struct, kw_only=True):
    """A run's test score at one endpoint."""

    accuracy: float  # in per cent
    errors: int
    loss: float


class RunSummary(Struct, kw_only=True):
    id: str
    seed: int
    status: Status
    test_size: int = 0
    selected_epoch: int | None = None
    selected: Outcome | None = None
    final: Outcome | None = None
    selected_seconds: float | None = None  # of training, up to the selected checkpoint
    seconds: float | None = None  # of training


class Reached(Struct, kw_only=True):
    """A run's first checkpoint at the validation threshold; its last one, if censored."""

    seed: int
    epoch: int
    seconds: float
    censored: bool


class OmittedWork(Struct, kw_only=True):
    expected_branches: float  # per step
    executed_branches: float
    expected_share: float  # of the multiply-adds, as a fraction
    executed_share: float


class ArmSummary(Struct, kw_only=True):
    color: int
    runs: list[RunSummary]
    lr: float | None
    # Over the runs that completed. Accuracies are in per cent.
    selected_accuracy: Spread | None
    final_accuracy: Spread | None
    selected_errors: Spread | None
    final_errors: Spread | None
    selected_loss: Spread | None
    final_loss: Spread | None
    initial_loss: Spread | None
    validation_loss: Spread | None  # at the selected checkpoint
    seconds: Spread | None
    threshold: list[Reached]
    omitted: OmittedWork | None


class Changes(Struct, kw_only=True):
    """Test examples on which an arm's run differs from the control's."""

    seed: int
    newly_wrong: int
    repaired: int
    disagreements: int  # of predicted class, whether right or wrong


class Pair(Struct, kw_only=True):
    seed: int
    run: str
    control: str


class Comparison(Struct, kw_only=True):
    """Arm minus control, seed by seed. Accuracies are in points."""

    control: str
    pairs: list[Pair]
    selected_accuracy: Interval
    final_accuracy: Interval
    selected_errors: Interval
    final_errors: Interval
    selected_loss: Interval | None  # None if the two use different losses
    final_loss: Interval | None
    selected_seconds: Interval | None  # these three: None if no seed's times pair
    final_seconds: Interval | None
    speedup: Interval | None  # the control's training time over the arm's
    selected_changes: list[Changes]
    final_changes: list[Changes]
    notes: list[str]  # hashes that differ by design, and times that do not pair


Verdict = Literal["better", "worse", "not-shown", "one-seed", "none"]


class Finding(Struct, kw_only=True):
    arm: str
    topic: Literal[
        "selected", "final", "selected-loss", "final-loss", "speed", "rate", "seeds", "theory"
    ]
    verdict: Verdict
    text: str


ProblemKind = Literal[
    "missing", "malformed", "tampered", "diverged", "stopped", "failed", "unpaired", "not-compared"
]


class Problem(Struct, kw_only=True):
    """Why a run is not compared."""

    run: str
    arm: str
    kind: ProblemKind
    reason: str
    required: bool = True  # whether it leaves the study incomplete


class CohortAnalysis(Struct, kw_only=True):
    description: str = ""
    control: str | None = None
    arms: dict[str, ArmSummary] = {}
    comparisons: dict[str, Comparison] = {}
    findings: list[Finding] = []
    tables: list[Table] = []
    charts: list[Chart] = []


class Analysis(CohortAnalysis, kw_only=True):
    """The main cohort, with the other parts of its study."""

    format: int = ANALYSIS_FORMAT
    title: str
    complete: bool = True
    problems: list[Problem] = []
    cohorts: dict[str, CohortAnalysis] = {}  # "pilot" and "tuning" too
    selected_rates: dict[str, float | None] = {}
    notes: list[str] = []
    provenance: list[str] = []  # one line for each device and software that took part

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self), indent=1).decode()

    def __str__(self) -> str:
        from depthlab.analysis.text import plain_text  # which imports this module

        return plain_text(self)
