"""Analysing a study: the runs that its plan names, cohort by cohort."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from depthlab.analysis.arms import Arm
from depthlab.analysis.charts import rate_charts
from depthlab.analysis.cohort import analyze_cohort, assemble
from depthlab.analysis.model import Analysis, CohortAnalysis, Problem
from depthlab.errors import LabError
from depthlab.record import Record
from depthlab.studies.plan import MAIN, Plan, PlannedRun, setting_text, value_text
from depthlab.studies.results import SELECTION, Results
from depthlab.studies.selection import Selection, at_selected_rate, select_rates
from depthlab.studies.store import MemoryStore


def analyze_study(results: Results, control: str | None = None) -> Analysis:
    """`control` replaces the study's own, in each cohort that has such an arm."""
    plan = results.plan
    confirmation = plan.stage("confirmation")
    families = _families([*confirmation, *plan.runs])
    by_cohort: dict[str, list[PlannedRun]] = defaultdict(list)
    for run in confirmation:
        by_cohort[run.cohort].append(run)
    if control is not None and control not in (main := _families(by_cohort[MAIN])):
        raise LabError(f"control: {control} is not among the arms: {', '.join(main)}")
    colors = {family: index for index, family in enumerate(families)}
    cohorts: dict[str, CohortAnalysis] = {}
    problems: list[Problem] = []
    members: dict[str, list[Arm]] = {}
    for name, planned in plan.cohorts.items():
        runs = by_cohort[name]
        arms = members[name] = _gather(runs, results, colors, problems, planned.per_seed)
        chosen = control if control in _families(runs) else planned.control
        _assign_controls(arms, chosen, problems)
        cohorts[name], unpaired = analyze_cohort(arms, chosen, plan.threshold, planned.per_seed)
        cohorts[name].description = planned.description
        problems += unpaired
    if together := list(rate_charts(members.pop(MAIN), members.values())):
        rest = [chart for chart in cohorts[MAIN].charts if not chart.id.startswith("curve-")]
        cohorts[MAIN].charts = together + rest
    for stage, description in (
        ("tuning", "Each arm's learning rate is chosen on validation loss, and then frozen."),
        ("pilot", "Short trials, which read no test data."),
    ):
        if runs := [run for run in plan.runs if run.stage == stage]:
            arms = _gather(runs, results, colors, problems, may_diverge=True)
            cohorts[stage], _ = analyze_cohort(arms, None, plan.threshold, per_seed=True)
            cohorts[stage].description = description
    for name in sorted(results.faults.keys() - {run.name for run in plan.runs}):
        fault = results.faults[name]
        problems.append(Problem(run=name, arm="", kind=fault.kind, reason=fault.reason))
    if reason := results.selection_fault():
        problems.append(Problem(run=SELECTION, arm="", kind="tampered", reason=reason))
    analysis = assemble(plan.title, cohorts.pop(MAIN), problems, results.records.values())
    analysis.cohorts = cohorts
    if results.selection:
        analysis.selected_rates = {arm: each.lr for arm, each in results.selection.arms.items()}
        analysis.notes += _edge_notes(results.selection)
    return analysis


def _edge_notes(selection: Selection) -> Iterator[str]:
    for arm, choice in selection.arms.items():
        rates = sorted({each.lr for each in choice.candidates})
        if len(rates) > 1 and choice.lr in (rates[0], rates[-1]):
            yield (
                f"Tuning chose {choice.lr:g} for {arm}, an end of the rates tried: "
                "a better rate may lie beyond it."
            )


def results_from(plan: Plan, records: Iterable[Record]) -> Results:
    """Tie records that are in no folder to a plan's runs, by arm and spec. Trains nothing."""
    store, results = MemoryStore(records), Results(plan=plan)

    def recall(runs: Iterable[PlannedRun]) -> None:
        for planned in runs:
            run = at_selected_rate(planned, results.selection)
            if run and (recalled := store.recall(run)):
                results.records[run.name], results.digests[run.name] = recalled

    tuning = plan.stage("tuning")
    recall(plan.stage("pilot") + tuning)
    if tuning and all(run.name in results.records for run in tuning):
        results.selection = select_rates(plan, results.records, results.digests)
    recall(plan.stage("confirmation"))
    return results


def _families(runs: Sequence[PlannedRun]) -> list[str]:
    return list(dict.fromkeys(run.family for run in runs))


def _gather(
    runs: Sequence[PlannedRun],
    results: Results,
    colors: dict[str, int],
    problems: list[Problem],
    may_diverge: bool,
) -> list[Arm]:
    arms: dict[str, Arm] = {}
    for run in runs:
        name, point = run.arm, run.point
        if run.stage == "tuning":
            name, point = f"{name} {setting_text('lr', run.spec.lr)}", point | {"lr": run.spec.lr}
        if name not in arms:
            on_grid = run.point and run.stage == "confirmation" and "lr" not in run.point
            color = len(arms) if on_grid else colors[run.family]
            arms[name] = Arm(name, color, family=run.family, point=point)
        arm = arms[name]
        if record := results.records.get(run.name):
            arm.spec = record.spec
            problems += arm.add(run.name, record, may_diverge or "lr" in point)
        elif fault := results.faults.get(run.name):
            problems.append(arm.problem(run.name, fault.kind, fault.reason))
        else:
            no_rate = results.selection and not at_selected_rate(run, results.selection)
            reason = "its arm diverged at every rate in tuning" if no_rate else "it has no record"
            problems.append(arm.problem(run.name, "missing", reason))
    return list(arms.values())


def _place(arm: Arm, axes: Sequence[str]) -> tuple[str, ...]:
    return tuple(value_text(arm.point.get(axis)) for axis in axes)


def _assign_controls(arms: Sequence[Arm], control: str | None, problems: list[Problem]) -> None:
    """On a grid, an arm's control is the control at the same point."""
    controls = [arm for arm in arms if arm.family == control]
    axes = list(controls[0].point) if controls else []
    at_point = {_place(arm, axes): arm for arm in controls}
    for arm in arms:
        if control is None or arm.family == control:
            continue
        arm.control = at_point.get(_place(arm, axes))
        if arm.control is None:
            reason = f"{control} has no runs at this point of the grid"
            problems += [arm.problem(r.summary.id, "not-compared", reason, False) for r in arm.runs]
