"""Analysing the JSON that the page exports."""

from collections import defaultdict
from typing import Literal

import msgspec
from msgspec import Struct

from depthlab.analysis.cohort import with_problems
from depthlab.analysis.loose import analyze_records, parse_records
from depthlab.analysis.model import Analysis, CohortAnalysis
from depthlab.analysis.study import analyze_study, results_from
from depthlab.errors import LabError
from depthlab.studies.plan import Plan
from depthlab.studies.results import decode_file


class ExportedPlan(Struct):
    id: str | int
    control: str | None = None
    manifest: Plan | None = None  # None for runs that were set up by hand


class ExportedRun(Struct):
    record: msgspec.Raw
    id: str | int | None = None
    plan: str | int | None = None


class Export(Struct):
    """The part of an export that the analysis needs."""

    kind: Literal["depthlab-export"]
    runs: list[ExportedRun]
    plans: list[ExportedPlan] = []


def analyze_export(data: bytes, control: str | None = None, title: str = "Runs") -> Analysis:
    """Each study is analysed apart, and all other runs together.

    The part with the last run, or with the arm `control`, leads; the rest follow as cohorts.
    """
    export = decode_file("as an export from the page", data, Export)
    if not export.runs:
        raise LabError("it holds no runs")
    studies = {plan.id: plan.manifest for plan in export.plans if plan.manifest}
    groups: dict[str | int | None, dict[str, bytes]] = defaultdict(dict)
    for number, run in reversed(list(enumerate(export.runs, 1))):
        texts = groups[run.plan if run.plan in studies else None]
        name = f"run {number}" if run.id is None or str(run.id) in texts else str(run.id)
        texts[name] = bytes(run.record)
    by_hand = {plan.control for plan in export.plans if not plan.manifest}
    parts, arms = [], dict[str, None]()
    for key, texts in groups.items():
        records, problems = parse_records(dict(reversed(texts.items())))
        if key is None:
            names = [record.arm for record in records.values()]
            # The page's own control is each run's matching baseline, not one arm for all.
            named = control if control in names and control not in by_hand else None
            part = analyze_records(records, named, title=title)
        else:
            names = [run.family for run in studies[key].runs if run.cohort == "main"]
            results = results_from(studies[key], records.values())
            part = analyze_study(results, control if control in names else None)
        arms |= dict.fromkeys(names)
        parts.append((control not in names, with_problems(problems, part)))
    if control is not None and control not in arms:
        raise LabError(f"control: {control} is not among the arms: {', '.join(arms)}")
    main, *others = (part for _, part in sorted(parts, key=lambda each: each[0]))
    for number, other in enumerate(others, 2):
        _append(main, other, f"{other.title or 'Study'} (part {number})")
    return main


def _append(main: Analysis, other: Analysis, name: str) -> None:
    fields = {field: getattr(other, field) for field in CohortAnalysis.__struct_fields__}
    main.cohorts[name] = CohortAnalysis(**fields)
    main.cohorts |= {f"{name}: {each}": cohort for each, cohort in other.cohorts.items()}
    main.provenance += other.provenance
    with_problems(other.problems, main)
