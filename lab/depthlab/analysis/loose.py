"""Analysing records that no study ties together, such as the runs of a visit to the page."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import ne
from typing import Any

from msgspec.structs import astuple, replace

from depthlab.analysis.arms import Arm
from depthlab.analysis.cohort import DEFAULT_THRESHOLD, analyze_cohort, assemble
from depthlab.analysis.model import Analysis, Problem
from depthlab.errors import LabError
from depthlab.record import Record, parse_record
from depthlab.spec import Spec
from depthlab.studies.plan import setting_text

Settings = tuple[Any, ...]  # all that an arm's runs share, in the order of FIELDS
FIELDS = (*Spec.__struct_fields__, "backend", "data")
MAX_NEIGHBOURS = 50  # the latest baselines, among which the nearest is named


def analyze_records(
    records: Mapping[str, Record] | Iterable[Record],
    control: str | None = None,
    *,
    title: str = "Runs",
    threshold: float = DEFAULT_THRESHOLD,
) -> Analysis:
    """Runs that differ only in seed make an arm. A mapping gives each record an id.

    Without `control`, each arm is compared with the runs that drop nothing and match it in all
    else. With it, every arm is compared with the runs whose `arm` has that name.
    """
    if not isinstance(records, Mapping):
        records = {f"run {number}": record for number, record in enumerate(records, 1)}
    groups: dict[tuple[str, Settings], dict[str, Record]] = defaultdict(dict)
    for id, record in records.items():
        groups["" if control is None else record.arm, _settings(record, record.spec)][id] = record
    firsts = [next(iter(group.values())) for group in groups.values()]
    names = _names([first.arm for first in firsts], [settings for _, settings in groups])
    problems: list[Problem] = []
    arms: dict[Arm, Record] = {}
    for color, (name, first, group) in enumerate(zip(names, firsts, groups.values(), strict=True)):
        arm = Arm(name, color, first.spec, family=first.arm)
        problems += _add_one_per_seed(arm, group)
        arms[arm] = first
    problems += _match_baselines(arms) if control is None else _match_named(arms, control)
    for arm in arms:
        untested = [r.summary for r in arm.runs if r.summary.seconds and not r.summary.final]
        problems += [
            arm.problem(r.id, "not-compared", "it read no test data", False) for r in untested
        ]
    controls = {arm.control.name for arm in arms if arm.control}
    main, unpaired = analyze_cohort(
        list(arms), controls.pop() if len(controls) == 1 else control, threshold
    )
    return assemble(title, main, problems + unpaired, records.values())


def parse_records(texts: Mapping[str, bytes]) -> tuple[dict[str, Record], list[Problem]]:
    records, problems = {}, []
    for name, text in texts.items():
        try:
            records[name] = parse_record(text)
        except LabError as error:
            problems.append(Problem(run=name, arm="", kind="malformed", reason=str(error)))
    return records, problems


def _settings(record: Record, spec: Spec) -> Settings:
    schedule = spec.drop_schedule if any(spec.drop) else "constant"
    common = replace(spec, seed=0, preset=None, drop_schedule=schedule)
    return (*astuple(common), record.backend, record.hashes.data)


def _names(labels: Sequence[str], settings: Sequence[Settings]) -> list[str]:
    """Each arm's label; where several share one, with the settings in which they differ."""
    shared: dict[str, list[Settings]] = defaultdict(list)
    for label, each in zip(labels, settings, strict=True):
        shared[label].append(each)
    varying = {
        label: [i for i, name in enumerate(FIELDS[:-1]) if len({each[i] for each in group}) > 1]
        for label, group in shared.items()
    }
    names, seen = [], Counter[str]()
    for label, each in zip(labels, settings, strict=True):
        details = " ".join(setting_text(FIELDS[i], each[i]) for i in varying[label])
        name = f"{label} {details}".strip() or "run"
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        names.append(name)
    return names


def _add_one_per_seed(arm: Arm, group: Mapping[str, Record]) -> list[Problem]:
    """A seed that was run again counts once: its first completed run."""
    problems, counted = [], dict[int, str]()
    for id, record in sorted(group.items(), key=lambda item: item[1].status != "completed"):
        seed = record.spec.seed
        if seed not in counted:
            problems += arm.add(id, record)
            if arm.runs and arm.runs[-1].record is record:
                counted[seed] = id
        elif record.status == "completed":
            reason = "it repeats the settings and seed of an earlier run, which counts in its place"
            problems.append(arm.problem(id, "not-compared", reason, required=False))
        else:
            reason = record.reason or "another run with its settings and seed counts in its place"
            problems.append(arm.problem(id, record.status, reason, required=False))
    arm.runs.sort(key=lambda run: run.summary.seed)
    return problems


def _match_baselines(arms: Mapping[Arm, Record]) -> list[Problem]:
    by_settings = {_settings(record, record.spec): arm for arm, record in arms.items()}
    wanted = {}
    for arm, record in arms.items():
        undropped = replace(record.spec, drop=(0.0,) * record.spec.branches, unit_dropout=0.0)
        wanted[arm] = _settings(record, replace(undropped, residual=True))
        # A plain network stands in where no residual one was run.
        found = by_settings.get(wanted[arm]) or by_settings.get(_settings(record, undropped))
        arm.control = None if found is arm else found
    baselines = [each for each, arm in by_settings.items() if each == wanted[arm]][-MAX_NEIGHBOURS:]
    controls, problems = {arm.control for arm in arms}, []
    for arm in arms:
        if arm.control or arm in controls:
            continue
        if by_settings.get(wanted[arm]) is arm:
            reason = "it drops nothing, and no run that does has the same other settings"
        elif baselines:
            nearest = min(baselines, key=lambda each: sum(map(ne, each, wanted[arm])))
            unequal = ", ".join(_unequal(nearest, wanted[arm]))
            reason = (
                "no run without dropping has the same settings; "
                f"the nearest, {by_settings[nearest].name}, differs in {unequal}"
            )
        else:
            reason = "there is no run without dropping to compare it with"
        problems += _not_compared(arm, reason)
    return problems


def _match_named(arms: Mapping[Arm, Record], control: str) -> list[Problem]:
    settings = {arm: _settings(record, record.spec) for arm, record in arms.items()}
    controls = [arm for arm in arms if control in (arm.family, arm.name) and arm.scored]
    if not any(control in (arm.family, arm.name) for arm in arms):
        names = ", ".join(dict.fromkeys(arm.family for arm in arms))
        raise LabError(f"control: {control} is not among the arms: {names}")
    problems = []
    for arm in arms:
        if arm in controls:
            continue
        same_backend = [each for each in controls if arms[each].backend == arms[arm].backend]
        arm.control = min(
            same_backend[-MAX_NEIGHBOURS:],
            key=lambda each: (sum(map(ne, settings[each], settings[arm])), -len(each.scored)),
            default=None,
        )
        if arm.control is None:
            reason = f"{control} has no test scores from backend {arms[arm].backend}"
            problems += [arm.problem(r.summary.id, "unpaired", reason) for r in arm.scored.values()]
    return problems


def _unequal(ours: Settings, theirs: Settings) -> list[str]:
    return [name for name, a, b in zip(FIELDS, ours, theirs, strict=True) if a != b]


def _not_compared(arm: Arm, reason: str) -> list[Problem]:
    return [
        arm.problem(run.summary.id, "not-compared", reason, False) for run in arm.scored.values()
    ]
