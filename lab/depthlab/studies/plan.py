"""A study spelled out as runs. A results folder keeps it as its manifest."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from depthlab.errors import LabError
from depthlab.spec import Spec, merge_fields, parse_spec
from depthlab.studies.study import Cohort, Fields, Study, Tuning, check_study

PLAN_FORMAT = 1
MAX_RUNS = 20_000
MAX_NAME_LENGTH = 200
MAIN = "main"
DEFAULT_SEEDS = [201, 202, 203, 204, 205]
SIZES = ("train_size", "validation_size", "test_size")

Stage = Literal["pilot", "tuning", "confirmation"]


class PlannedRun(Struct, kw_only=True):
    name: str  # unique, and safe as a file name
    stage: Stage
    cohort: str
    arm: str  # with its grid point, if it has one
    family: str  # the arm as the study names it
    point: dict[str, Any] = {}  # its values on the grid
    spec: Spec
    tuned: bool = False  # the frozen selection replaces spec.lr


class PlannedCohort(Struct, kw_only=True):
    description: str = ""
    control: str | None  # a family
    per_seed: bool = False


class Plan(Struct, kw_only=True):
    format: int
    title: str
    threshold: float
    cohorts: dict[str, PlannedCohort]
    runs: list[PlannedRun]  # in the order of training
    datasets: dict[str, str] = {}  # a SHA-256 of the contents of each, where they were read

    def stage(self, stage: Stage) -> list[PlannedRun]:
        return [run for run in self.runs if run.stage == stage]


def plan_study(study: Study) -> Plan:
    """Check a study, every spec in it included, and list its runs."""
    study = check_study(msgspec.to_builtins(study))  # one made in Python is not yet checked
    if reserved := {MAIN, "pilot", "tuning"} & study.cohorts.keys():
        raise LabError(f"cohorts.{reserved.pop()}: this name is taken; choose another")
    main = _as_main(study)
    others = {name: _inherit(cohort, main) for name, cohort in study.cohorts.items()}
    runs: list[PlannedRun] = []
    if study.pilot:
        pilot = _inherit(replace(study.pilot, seeds=study.pilot.seeds or [1]), main)
        runs += _cohort_runs("pilot", pilot, "pilot.", MAX_RUNS)
    confirmation = _cohort_runs(MAIN, main, "", MAX_RUNS - len(runs))
    if study.tuning:
        runs += _tuning_runs(study.tuning, main, confirmation)
    runs += confirmation
    for name, cohort in others.items():
        runs += _cohort_runs(name, cohort, f"cohorts.{name}.", MAX_RUNS - len(runs))
    _check_count(len(runs), MAX_RUNS)
    cohorts = {MAIN: _planned_cohort(main, "")}
    cohorts |= {name: _planned_cohort(each, f"cohorts.{name}.") for name, each in others.items()}
    return Plan(
        format=PLAN_FORMAT, title=study.title, threshold=study.threshold, cohorts=cohorts, runs=runs
    )


def is_run_of(planned: Spec, recorded: Spec) -> bool:
    """Whether a record answers a spec, whose default sizes may have shrunk to fit the dataset."""
    default = Spec()
    shrunk = {
        size: getattr(recorded, size)
        for size in SIZES
        if 0 < getattr(recorded, size) < getattr(planned, size) == getattr(default, size)
    }
    return replace(planned, **shrunk) == recorded


def setting_text(field: str, value: Any) -> str:
    return f"{field}={value_text(value)}"


def value_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(value_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _as_main(study: Study) -> Cohort:
    base = dict(study.base)
    if "seed" in base and study.seeds:
        raise LabError("base.seed: `seeds` is given too; keep only that")
    seeds = [base.pop("seed")] if "seed" in base else study.seeds or DEFAULT_SEEDS
    return replace(study, base=base, seeds=seeds, arms=study.arms or {"base": {}})


def _inherit(cohort: Cohort, main: Cohort) -> Cohort:
    arms = cohort.arms or main.arms
    return replace(
        cohort,
        seeds=cohort.seeds or main.seeds,
        control=cohort.control or (main.control if main.control in arms else None),
        base=merge_fields(main.base, cohort.base),
        arms=arms,
        grid=cohort.grid or ({} if cohort.arms else main.grid),
    )


def _planned_cohort(cohort: Cohort, where: str) -> PlannedCohort:
    control = cohort.control
    if control is not None and control not in cohort.arms:
        raise LabError(f"{where}control: {control} is not among the arms: {', '.join(cohort.arms)}")
    if control is None and not cohort.grid and not any("grid" in a for a in cohort.arms.values()):
        control = next(iter(cohort.arms))
    return PlannedCohort(description=cohort.description, control=control, per_seed=cohort.per_seed)


def _cohort_runs(name: str, cohort: Cohort, where: str, room: int) -> list[PlannedRun]:
    seeds = cohort.seeds or DEFAULT_SEEDS
    _check_name(name, where.rstrip("."))
    _check_distinct(seeds, f"{where}seeds")
    arms: list[tuple[str, str, Fields, Spec]] = []
    for family, fields in cohort.arms.items():
        at = f"{where}arms.{family}"
        _check_name(family, at)
        own = {field: value for field, value in fields.items() if field != "grid"}
        for point in _points(cohort.grid, fields, at, room // len(seeds) - len(arms)):
            merged = merge_fields(cohort.base, own, point)
            if "seed" in merged:
                raise LabError(f"{at}: seed: arms pair by seed, so give it in `seeds`")
            try:
                spec = parse_spec(merged, seed=seeds[0])
            except LabError as error:
                raise LabError(f"{at}: {error}") from None
            label = " ".join([family, *(setting_text(*each) for each in point.items())])
            arms.append((label, family, point, spec))
    _check_distinct([label for label, *_ in arms], f"{where}arms")
    unread = {"test_size": 0} if name == "pilot" else {}
    # Seed by seed, so that a study that is cut short still holds whole pairs.
    return [
        PlannedRun(
            name=_run_name(name, label, seed),
            stage="pilot" if name == "pilot" else "confirmation",
            cohort=name,
            arm=label,
            family=family,
            point=point,
            spec=replace(spec, seed=seed, **unread),
        )
        for seed in seeds
        for label, family, point, spec in arms
    ]


def _points(shared: Fields, arm: Fields, where: str, room: int) -> Iterator[Fields]:
    own = arm.get("grid", {})
    if not isinstance(own, dict):
        raise LabError(f"{where}.grid: expected a table of lists, such as {{ lr = [0.01, 0.1] }}")
    grid = merge_fields(shared, own)
    for field, values in grid.items():
        if not isinstance(values, list | tuple) or not values:
            raise LabError(f"{where}: grid.{field}: expected a list of values")
        if field in arm:
            raise LabError(f"{where}: {field} is set both by the arm and by the grid")
    _check_count(math.prod(map(len, grid.values())), room)
    return (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))


def _tuning_runs(tuning: Tuning, main: Cohort, confirmation: list[PlannedRun]) -> list[PlannedRun]:
    """The candidates. Marks the confirmation runs that wait for them."""
    fixed = {r.family for r in confirmation if "lr" in r.point or "lr" in main.arms[r.family]}
    rates = tuning.lr
    if not isinstance(rates, dict):
        rates = dict.fromkeys((family for family in main.arms if family not in fixed), rates)
    if not rates:
        raise LabError("tuning: every arm sets its own lr, so none is left to tune")
    _check_distinct(tuning.seeds, "tuning.seeds")
    for family, values in rates.items():
        if family not in main.arms or family in fixed:
            raise LabError(f"tuning.lr.{family}: expected an arm that sets no lr of its own")
        _check_distinct(list(map(value_text, values)), "tuning.lr")
    for run in confirmation:
        run.tuned = run.family in rates
    arms = {run.arm: run for run in confirmation if run.tuned}.values()
    _check_count(len(tuning.seeds) * sum(len(rates[run.family]) for run in arms), MAX_RUNS)
    return [
        replace(
            run,
            name=_run_name("tuning", f"{run.arm} {setting_text('lr', lr)}", seed),
            stage="tuning",
            spec=parse_spec(msgspec.to_builtins(run.spec), lr=lr, seed=seed, test_size=0),
            tuned=False,
        )
        for seed in tuning.seeds
        for run in arms
        for lr in rates[run.family]
    ]


def _run_name(cohort: str, arm: str, seed: int) -> str:
    return f"{_file_safe(cohort)}--{_file_safe(arm)}--{seed}"


def _file_safe(text: str) -> str:
    """Distinct texts get distinct names, also where the file system ignores case."""
    safe = re.sub(r"[^a-z0-9_]+", "-", text.lower())[:48].strip("-")
    if safe == text:
        return safe
    return f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:10]}".lstrip("-")


def _check_name(name: str, where: str) -> None:
    if not name.strip() or len(name) > MAX_NAME_LENGTH or re.search(r"[\0-\x1f\x7f-\x9f]", name):
        raise LabError(f"{where!r}: a name is one line of 1 to {MAX_NAME_LENGTH} characters")


def _check_distinct(values: list[Any], where: str) -> None:
    for value, count in Counter(map(str, values)).items():
        if count > 1:
            raise LabError(f"{where}: {value} is given twice")


def _check_count(count: int, room: int) -> None:
    if count > room:
        raise LabError(f"a study holds at most {MAX_RUNS:,} runs; use fewer seeds or grid values")
