"""Pairing an arm's runs with its control's, and the differences between them."""

from collections.abc import Callable
from operator import ne

from depthlab.analysis.arms import Arm, Run
from depthlab.analysis.model import Changes, Comparison, Interval, Pair, Problem
from depthlab.analysis.stats import interval
from depthlab.network import RICH
from depthlab.record import Record, TestScore
from depthlab.spec import Spec

Pairs = list[tuple[Run, Run]]  # (arm's, control's)

HASH_NAMES = {
    "init": "initial weights",
    "data": "training or validation data",
    "split": "split",
    "order": "example order",
}


def _determinants(spec: Spec) -> dict[str, dict[str, object]]:
    """For each hash, the settings that change it on purpose."""
    data = {name: getattr(spec, name) for name in ("dataset", "train_size", "validation_size")}
    return {
        "init": {
            "widths": spec.hidden,
            "architecture": spec.architecture,
            "parameterization": (
                spec.parameterization == "standard",
                spec.parameterization in RICH,
            ),
            "dataset": spec.dataset,
        },
        "data": data,
        "split": data,
        "order": {
            "sampler": spec.sampler,
            "epochs": spec.epochs,
            "train_size": spec.train_size,
            "examples per epoch": spec.examples_per_epoch,
        },
    }


def compare(arm: Arm, control: Arm, may_diverge: bool) -> tuple[Comparison | None, list[Problem]]:
    pairs: Pairs = []
    notes: list[str] = []
    problems, partners = [], control.scored
    diverged = {run.summary.seed for run in control.runs if run.summary.status == "diverged"}
    for seed, run in sorted(arm.scored.items()):
        partner = partners.get(seed)
        fault = _pairing_fault(run, partner, notes) if partner else None
        if partner and not fault:
            pairs.append((run, partner))
        else:
            reason = fault or f"{control.name} has no completed run with seed {seed}"
            required = not (may_diverge and seed in diverged)
            problems.append(arm.problem(run.summary.id, "unpaired", reason, required))
    if not pairs:
        return None, problems
    timed = [pair for pair in pairs if _times_pair(*pair, notes)]
    same_loss = not arm.spec or not control.spec or arm.spec.loss == control.spec.loss
    if not same_loss:
        notes.append("Losses are not compared, because the two use different loss functions.")
    comparison = Comparison(
        control=control.name,
        pairs=[Pair(seed=a.summary.seed, run=a.summary.id, control=c.summary.id) for a, c in pairs],
        selected_accuracy=interval(differences(pairs, "selected", "accuracy")),
        final_accuracy=interval(differences(pairs, "final", "accuracy")),
        selected_errors=interval(differences(pairs, "selected", "errors")),
        final_errors=interval(differences(pairs, "final", "errors")),
        selected_loss=interval(differences(pairs, "selected", "loss")) if same_loss else None,
        final_loss=interval(differences(pairs, "final", "loss")) if same_loss else None,
        selected_seconds=_timing(timed, "selected_seconds", lambda a, c: a - c),
        final_seconds=_timing(timed, "seconds", lambda a, c: a - c),
        speedup=_timing(timed, "seconds", lambda a, c: c / a),
        selected_changes=_changes(pairs, "selected"),
        final_changes=_changes(pairs, "final"),
        notes=list(dict.fromkeys(notes)),
    )
    return comparison, problems


def differences(pairs: Pairs, endpoint: str, measure: str) -> list[float]:
    if measure == "accuracy":  # from the counts, so that equal counts differ by exactly 0
        errors = zip(differences(pairs, endpoint, "errors"), pairs, strict=True)
        return [-100 * extra / run.summary.test_size for extra, (run, _) in errors]
    outcomes = [(run.outcome(endpoint), partner.outcome(endpoint)) for run, partner in pairs]
    return [getattr(ours, measure) - getattr(theirs, measure) for ours, theirs in outcomes]


def _pairing_fault(run: Run, partner: Run, notes: list[str]) -> str | None:
    ours, theirs, other = run.record, partner.record, partner.summary.id
    if run.summary.test_size != partner.summary.test_size:
        return f"it was scored on another number of test examples than {other}"
    if not (ours and theirs and ours.test and theirs.test):
        return None
    if ours.test.hash != theirs.test.hash:
        return f"it was scored on other test examples than {other}"
    our_settings, their_settings = _determinants(ours.spec), _determinants(theirs.spec)
    for name, words in HASH_NAMES.items():
        if getattr(ours.hashes, name) != getattr(theirs.hashes, name):
            causes = [
                k for k, value in our_settings[name].items() if value != their_settings[name][k]
            ]
            if not causes:
                return f"its hash of the {words} differs from that of {other}"
            notes.append(f"The pairs differ in {words} by design ({', '.join(causes)}).")
    return None


def _conditions(record: Record) -> dict[str, object]:
    environment = record.environment
    return {
        "backend": record.backend,
        "device": environment.device,
        "software versions": environment.software,
        "source hash": environment.source_hash,
        "precision": environment.precision,
        "concurrency": environment.concurrency,
    }


def _times_pair(run: Run, partner: Run, notes: list[str]) -> bool:
    if not (run.record and partner.record):
        return True
    theirs = _conditions(partner.record)
    unequal = [name for name, value in _conditions(run.record).items() if value != theirs[name]]
    if unequal:
        seed = run.summary.seed
        notes.append(f"Seed {seed}'s times are not compared: they differ in {', '.join(unequal)}.")
    return not unequal


def _timing(pairs: Pairs, clock: str, combine: Callable[[float, float], float]) -> Interval | None:
    times = [(getattr(run.summary, clock), getattr(other.summary, clock)) for run, other in pairs]
    values = [combine(ours, theirs) for ours, theirs in times if ours and theirs]
    return interval(values) if values else None


def _changes(pairs: Pairs, endpoint: str) -> list[Changes]:
    changes = []
    for run, partner in pairs:
        if run.record and partner.record:
            ours: TestScore = getattr(run.record.test, endpoint)
            theirs: TestScore = getattr(partner.record.test, endpoint)
            both = len(set(ours.wrong).intersection(theirs.wrong))
            changes.append(
                Changes(
                    seed=run.summary.seed,
                    newly_wrong=ours.errors - both,
                    repaired=theirs.errors - both,
                    disagreements=sum(map(ne, ours.predictions, theirs.predictions)),
                )
            )
    return changes
