"""Per-seed results as CSV, written and read."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import cast, get_args

from depthlab.analysis.arms import Arm, Run, outcome
from depthlab.analysis.cohort import analyze_cohort, assemble
from depthlab.analysis.model import Analysis, CohortAnalysis, Interval, Problem, RunSummary
from depthlab.analysis.spreadsheet import Row, decimal_mark, read_rows, to_number, to_text
from depthlab.errors import LabError
from depthlab.record import Status
from depthlab.studies.plan import MAIN

COLUMNS = (
    *("arm", "seed", "selected_epoch"),
    *("primary_errors", "primary_ce", "final_errors", "final_ce", "train_s"),
)
EXTRA_COLUMNS = ("test_size", "status", "cohort", "control")
DECIMAL_COLUMNS = ("primary_ce", "final_ce", "train_s")
DEFAULT_TEST_SIZE = 10_000
USUAL_CONTROLS = ("control", "baseline", "residual", "dense", "none")
MARKUP = r"\x1b\[[\d;]*m|</?\w+/?>|[\s\0*`]"  # colour codes, tags, spaces and emphasis
SUMMARIES = ("total", "grand total", "sum", "average", "mean")


def write_csv(analysis: Analysis) -> str:
    """One row for each run of the compared cohorts. `analyze_csv` reads it back."""
    rows: list[Sequence[object]] = [(*COLUMNS, *EXTRA_COLUMNS)]
    for cohort_name, cohort in _compared_cohorts(analysis).items():
        for name, arm in cohort.arms.items():
            control = cohort.comparisons[name].control if name in cohort.comparisons else None
            for run in arm.runs:
                scores = [
                    value
                    for each in (run.selected, run.final)
                    for value in ((each.errors, each.loss) if each else (None, None))
                ]
                extra = (run.test_size, run.status, cohort_name, control)
                rows.append((name, run.seed, run.selected_epoch, *scores, run.seconds, *extra))
    return to_text(rows)


def write_comparisons_csv(analysis: Analysis) -> str:
    rows: list[Sequence[object]] = [
        ("cohort", "arm", "control", "measure", *Interval.__struct_fields__)
    ]
    for cohort_name, cohort in _compared_cohorts(analysis).items():
        for name, comparison in cohort.comparisons.items():
            for measure in comparison.__struct_fields__:
                if isinstance(v := getattr(comparison, measure), Interval):
                    rows.append(
                        (cohort_name, name, comparison.control, measure, v.mean, v.low, v.high, v.n)
                    )
    return to_text(rows)


def _compared_cohorts(analysis: Analysis) -> dict[str, CohortAnalysis]:
    others = {name: c for name, c in analysis.cohorts.items() if name not in ("pilot", "tuning")}
    return {MAIN: analysis} | others


def analyze_csv(
    text: str, control: str | None = None, test_size: int | None = None, title: str = "Results"
) -> Analysis:
    """`test_size` applies to the rows that do not state theirs."""
    rows = read_rows(text, COLUMNS)
    summaries = _summary_lines(rows)
    rows = {line: row for line, row in rows.items() if line not in summaries}
    decimal = decimal_mark(rows, DECIMAL_COLUMNS)
    cohorts: dict[str, dict[str, Arm]] = defaultdict(dict)
    stated: dict[Arm, str] = {}
    colors: dict[str, int] = {}
    lines: dict[tuple[Arm, int], int] = {}
    for line, row in rows.items():
        try:
            run = _run(row, decimal, test_size or DEFAULT_TEST_SIZE)
        except LabError as error:
            raise LabError(f"line {line}: {error}") from None
        name, arms = row["arm"], cohorts[row.get("cohort") or MAIN]
        arm = arms.setdefault(name, Arm(name, colors.setdefault(name, len(colors))))
        if (first := lines.setdefault((arm, run.seed), line)) != line:
            raise LabError(f"line {line}: {run.id} is also on line {first}")
        arm.runs.append(Run(run))
        if "control" in row:
            stated[arm] = row["control"]
    main = MAIN if MAIN in cohorts else next(iter(cohorts))
    if control is not None and control not in cohorts[main]:
        raise LabError(f"control: {control} is not among the arms: {', '.join(cohorts[main])}")
    problems: list[Problem] = []
    parts = {name: _cohort(arms, control, stated, problems) for name, arms in cohorts.items()}
    analysis = assemble(title, parts.pop(main), problems)
    analysis.cohorts = parts
    analysis.notes.append("A CSV holds no hashes or devices, so its runs are paired by seed alone.")
    analysis.notes += [f"Line {line} sums up other rows, and was left out." for line in summaries]
    if not test_size and not all(row.get("test_size") for row in rows.values()):
        analysis.notes.append(
            f"Errors are taken to be out of {DEFAULT_TEST_SIZE:,} test examples; "
            "a test_size column or --test-size says otherwise."
        )
    return analysis


def _summary_lines(rows: dict[int, Row]) -> list[int]:
    """A spreadsheet's totals. An arm that is really named so has a row for each seed."""
    counts = Counter(row["arm"] for row in rows.values())
    names = {name for name in counts if name.lower().rstrip(":") in SUMMARIES and counts[name] == 1}
    several_seeds = len(counts) < len(rows)
    return [line for line, row in rows.items() if several_seeds and row["arm"] in names]


def _cohort(
    arms: dict[str, Arm], control: str | None, stated: dict[Arm, str], problems: list[Problem]
) -> CohortAnalysis:
    _refuse_misspellings(arms)
    if control not in arms:
        usual = (name for usual in USUAL_CONTROLS for name in arms if name.lower() == usual)
        control = None if stated else next(usual, next(iter(arms)))
    for arm in arms.values():
        arm.runs.sort(key=lambda run: run.summary.seed)
        partner = arms.get(control or stated[arm])
        arm.control = None if partner is arm else partner
        for run in (run.summary for run in arm.runs):
            if run.status != "completed":
                problems.append(arm.problem(run.id, run.status, "as its row says"))
        seeds = {run.summary.seed for run in arm.runs}
        for seed in sorted(partner.scored.keys() - seeds) if partner else ():
            problems.append(arm.problem(f"{arm.name} seed {seed}", "missing", "it has no row"))
    controls = {arm.control.name for arm in arms.values() if arm.control}
    cohort, unpaired = analyze_cohort(
        [*arms.values()], controls.pop() if len(controls) == 1 else control
    )
    problems += unpaired
    return cohort


def _refuse_misspellings(arms: dict[str, Arm]) -> None:
    """Two names that read alike and share no seed would silently split one arm in two."""
    alike: dict[str, Arm] = {}
    for name, arm in arms.items():
        plain = re.sub(MARKUP, "", unicodedata.normalize("NFKC", name)).casefold().strip(".")
        other = alike.setdefault(plain, arm)
        seeds = {run.summary.seed for run in arm.runs}
        if seeds.isdisjoint(run.summary.seed for run in other.runs):
            raise LabError(f"arm: {other.name!r} and {name!r} look like one arm; spell them alike")


def _run(row: Row, decimal: str, test_size: int) -> RunSummary:
    def real(column: str) -> float:
        if (value := to_number(row[column], decimal)) is None:
            example = f"0{decimal}25"
            hint = "; mark a run that diverged in a status column" * ("nan" in row[column].lower())
            raise LabError(
                f"{column}: expected a number such as {example}, not {row[column]!r}{hint}"
            )
        return value

    def whole(column: str, most: float = 2**53) -> int:
        value = to_number(row[column], decimal)
        if value is None or not value.is_integer() or value > most:
            limit = f" up to the test size, {most:,}" if column.endswith("errors") else ""
            raise LabError(f"{column}: expected a whole number{limit}, not {row[column]!r}")
        return int(value)

    status, seed = row.get("status", "").lower() or "completed", whole("seed")
    if not row["arm"]:
        raise LabError("arm: the name is empty")
    if status not in get_args(Status):
        raise LabError(f"status: expected one of {', '.join(get_args(Status))}, not {status!r}")
    run = RunSummary(id=f"{row['arm']} seed {seed}", seed=seed, status=cast(Status, status))
    if status == "completed":
        run.selected_epoch, run.seconds = whole("selected_epoch"), real("train_s")
        size = run.test_size = whole("test_size") if row.get("test_size") else test_size
        if size:
            run.selected = outcome(whole("primary_errors", size), size, real("primary_ce"))
            run.final = outcome(whole("final_errors", size), size, real("final_ce"))
    return run
