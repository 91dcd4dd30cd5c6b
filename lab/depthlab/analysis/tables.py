"""A cohort's numbers as tables of text."""

from collections.abc import Iterable, Iterator, Mapping

from depthlab.analysis.arms import ENDPOINTS, Arm
from depthlab.analysis.figures import Table
from depthlab.analysis.model import ArmSummary, Changes, Comparison, Reached, Spread
from depthlab.analysis.stats import mean, spread
from depthlab.analysis.wording import ABSENT, interval_text, loss_decimals, number, spread_text

Arms = Mapping[str, ArmSummary]
Comparisons = Mapping[str, Comparison]


def table(id: str, title: str, rows: list[dict[str, str]]) -> Iterator[Table]:
    """Leaves out the columns that hold nothing, and the table if only names are left."""
    columns = [c for c in (rows[0] if rows else ()) if any(row[c] != ABSENT for row in rows)]
    if len(columns) > 1:
        cells = [[row[column] for column in columns] for row in rows]
        yield Table(id=id, title=title, columns=columns, rows=cells)


def arms_table(arms: Arms) -> Iterator[Table]:
    rows = [
        {
            "Arm": name,
            "Seeds": _completed(arm),
            "lr": number(arm.lr),
            "Selected acc %": spread_text(arm.selected_accuracy, 2),
            "Final acc %": spread_text(arm.final_accuracy, 2),
            "Initial loss": spread_text(arm.initial_loss, _decimals(arm.initial_loss)),
            "Selected loss": spread_text(arm.selected_loss, _decimals(arm.selected_loss)),
            "Final loss": spread_text(arm.final_loss, _decimals(arm.final_loss)),
            "Validation loss": spread_text(None if arm.final_loss else arm.validation_loss),
            "Training s": spread_text(arm.seconds, 2),
        }
        for name, arm in arms.items()
        if arm.runs
    ]
    return table("arms", "Scores by arm (mean ± sample SD over seeds)", rows)


def _decimals(loss: Spread | None) -> int | None:
    return 4 if loss and 0.005 < loss.mean < 1e4 else None


def _completed(arm: ArmSummary) -> str:
    count = sum(run.status == "completed" for run in arm.runs)
    return str(count) if count == len(arm.runs) else f"{count} of {len(arm.runs)}"


def seeds_table(arms: Arms) -> Iterator[Table]:
    rows = [
        {
            "Arm": name,
            "Seed": str(run.seed),
            "Status": run.status,
            "Selected epoch": number(run.selected_epoch, 0),
            "Selected acc %": number(run.selected.accuracy if run.selected else None, 2),
            "Final acc %": number(run.final.accuracy if run.final else None, 2),
            "Validation loss": spread_text(
                arm.validation_loss if len(arm.runs) == 1 and not run.final else None
            ),
            "Training s": number(run.seconds, 2),
        }
        for name, arm in arms.items()
        for run in arm.runs
    ]
    return table("seeds", "Each seed", rows)


def comparison_tables(comparisons: Comparisons) -> Iterator[Table]:
    controls = {each.control for each in comparisons.values()}
    against = next(iter(controls)) if len(controls) == 1 else "each control"
    accuracy, losses, seconds = [], [], []
    for name, each in comparisons.items():
        accuracy.append(
            {
                "Arm": name,
                "Control": each.control if len(controls) > 1 else ABSENT,
                "Pairs": str(len(each.pairs)),
                "Selected acc, points": interval_text(each.selected_accuracy, 3),
                "Final acc, points": interval_text(each.final_accuracy, 3),
                "Speed-up": interval_text(each.speedup, 3, signed=False),
            }
        )
        losses.append(
            {
                "Arm": name,
                "Selected errors": interval_text(each.selected_errors, 1),
                "Final errors": interval_text(each.final_errors, 1),
                "Selected loss": interval_text(
                    each.selected_loss, loss_decimals(each.selected_loss)
                ),
                "Final loss": interval_text(each.final_loss, loss_decimals(each.final_loss)),
            }
        )
        seconds.append(
            {
                "Arm": name,
                "To selected": interval_text(each.selected_seconds, 2),
                "To final": interval_text(each.final_seconds, 2),
            }
        )
    how = "(mean paired difference [95% interval])"
    yield from table("accuracy", f"Accuracy and speed against {against} {how}", accuracy)
    yield from table("loss", f"Errors and loss against {against} {how}", losses)
    yield from table("seconds", f"Training seconds against {against} {how}", seconds)
    changes = [
        {"Arm": name, "Checkpoint": endpoint} | _mean_changes(by_seed)
        for name, each in comparisons.items()
        for endpoint in ENDPOINTS
        if (by_seed := getattr(each, f"{endpoint}_changes"))
    ]
    yield from table("changes", f"Test examples that differ from {against} (mean count)", changes)


def _mean_changes(changes: list[Changes]) -> dict[str, str]:
    return {
        count.replace("_", " ").capitalize(): number(mean([getattr(c, count) for c in changes]), 1)
        for count in ("newly_wrong", "repaired", "disagreements")
    }


def threshold_table(arms: Arms, threshold: float) -> Iterator[Table]:
    rows = [
        {
            "Arm": name,
            "Reached": f"{sum(not r.censored for r in arm.threshold)} of {len(arm.threshold)}",
            "Epoch, by seed": ", ".join(_bound(each, str(each.epoch)) for each in arm.threshold),
            "Training s, by seed": ", ".join(_bound(r, f"{r.seconds:.1f}") for r in arm.threshold),
        }
        for name, arm in arms.items()
        if arm.threshold
    ]
    title = f"First checkpoint at {100 * threshold:g}% validation accuracy (> marks a censored run)"
    return table("threshold", title, rows)


def _bound(reached: Reached, text: str) -> str:
    return f">{text}" if reached.censored else text


def omitted_table(arms: Arms) -> Iterator[Table]:
    rows = [
        {
            "Arm": name,
            "Branches a step, expected": f"{arm.omitted.expected_branches:.3f}",
            "Branches a step, executed": f"{arm.omitted.executed_branches:.3f}",
            "Multiply-adds, expected": f"{arm.omitted.expected_share:.3%}",
            "Multiply-adds, executed": f"{arm.omitted.executed_share:.3%}",
        }
        for name, arm in arms.items()
        if arm.omitted
    ]
    return table("omitted", "Work omitted in training", rows)


def diagnostics_table(arms: Iterable[Arm]) -> Iterator[Table]:
    """Only the trainer records these."""
    rows = []
    for arm in arms:
        whole = [record.diagnostics for record in arm.completed if record.diagnostics]
        last = [each for record in arm.completed if (each := record.history[-1].diagnostics)]
        shares = {
            "Training set, selected": [
                d.train_selected.accuracy for d in whole if d.train_selected
            ],
            "Training set, final": [d.train_final.accuracy for d in whole if d.train_final],
            "Training probe, final": [each.probe.accuracy for each in last],
            "Zero logits, final": [each.zero_logit_share for each in last],
        }
        cells = {k: spread_text(spread(100 * x for x in values), 2) for k, values in shares.items()}
        rows.append({"Arm": arm.name} | cells)
    return table("diagnostics", "Accuracy on training data, and logits that are zero (%)", rows)
