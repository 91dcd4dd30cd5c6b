"""Everything that is said of one set of arms, and putting the parts of an analysis together."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import asdict

from depthlab.analysis import tables
from depthlab.analysis.arms import Arm
from depthlab.analysis.charts import curve_charts, interval_charts
from depthlab.analysis.compare import compare
from depthlab.analysis.depth import depth_charts
from depthlab.analysis.model import Analysis, ArmSummary, CohortAnalysis, Finding, Problem
from depthlab.analysis.summary import summarize
from depthlab.analysis.sweeps import best_table, find_sweeps, sweep_charts, sweep_findings
from depthlab.analysis.wording import plural, sentences
from depthlab.record import Record

DEFAULT_THRESHOLD = 0.98


def analyze_cohort(
    arms: Sequence[Arm],
    control: str | None,
    threshold: float = DEFAULT_THRESHOLD,
    per_seed: bool = False,
) -> tuple[CohortAnalysis, list[Problem]]:
    cohort = CohortAnalysis(control=control, arms={a.name: summarize(a, threshold) for a in arms})
    problems = []
    for arm in arms:
        if arm.control:
            # Where divergence is an outcome to be shown, it may leave a partner alone.
            comparison, unpaired = compare(arm, arm.control, per_seed or "lr" in arm.point)
            problems += unpaired
            if comparison:
                cohort.comparisons[arm.name] = comparison
    squared = {arm.name for arm in arms if arm.spec and arm.spec.loss == "squared-error"}
    sweeps = find_sweeps(arms)
    swept = {point.arm.name for sweep in sweeps for point in sweep.points if sweep.field == "lr"}
    listed = {name: summary for name, summary in cohort.arms.items() if name not in swept}
    cohort.findings += sweep_findings(sweeps)
    cohort.tables += best_table(sweeps)
    cohort.charts += sweep_charts(sweeps)
    if per_seed:
        cohort.findings += [_each_seed(name, arm) for name, arm in listed.items() if arm.final_loss]
        cohort.tables += tables.seeds_table(listed)
    else:
        for name, comparison in cohort.comparisons.items():
            cohort.findings += sentences(name, comparison, with_loss=name in squared)
        cohort.tables += tables.arms_table(listed)
        cohort.tables += tables.comparison_tables(cohort.comparisons)
        cohort.tables += tables.threshold_table(listed, threshold)
        cohort.tables += tables.omitted_table(listed)
        cohort.charts += interval_charts(arms, cohort.comparisons, "accuracy")
        if squared:
            cohort.charts += interval_charts(arms, cohort.comparisons, "loss")
        cohort.charts += depth_charts(arms)
    unswept = [arm for arm in arms if arm.name in listed]
    cohort.tables += tables.diagnostics_table(unswept)
    cohort.charts += curve_charts(unswept)
    return cohort, problems


def _each_seed(name: str, arm: ArmSummary) -> Finding:
    finals = ", ".join(f"{r.final.accuracy:.2f}%" if r.final else r.status for r in arm.runs)
    text = f"The final test accuracy of {name}, seed by seed, is {finals}."
    return Finding(arm=name, topic="seeds", verdict="none", text=text)


def assemble(
    title: str, main: CohortAnalysis, problems: list[Problem], records: Iterable[Record] = ()
) -> Analysis:
    analysis = Analysis(
        **asdict(main),
        title=title,
        problems=problems,
        complete=not any(problem.required for problem in problems),
    )
    if len(main.comparisons) > 1:
        analysis.notes.append(
            "Intervals are not adjusted for the number of comparisons: "
            "about one in twenty will miss the true difference."
        )
    sites = Counter(map(_site, records))
    analysis.provenance = [f"{plural(count, 'run')}: {site}" for site, count in sites.items()]
    return analysis


def with_problems(problems: list[Problem], analysis: Analysis) -> Analysis:
    analysis.problems += problems
    analysis.complete &= not any(problem.required for problem in problems)
    return analysis


def _site(record: Record) -> str:
    at = record.environment
    software = ", ".join(f"{name} {version}" for name, version in at.software.items())
    return (
        f"{record.backend} ({at.variant}, {at.precision}) on {at.device}, "
        f"{at.concurrency} at a time; {software}; source {at.source_hash[:12]}"
    )
