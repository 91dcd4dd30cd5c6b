"""One arm by itself: its spread over seeds, time to a threshold, and omitted work."""

import math
from operator import mul

from depthlab.analysis.arms import Arm, selected_checkpoint
from depthlab.analysis.model import ArmSummary, OmittedWork, Reached
from depthlab.analysis.stats import mean, spread
from depthlab.network import layers
from depthlab.record import Record


def summarize(arm: Arm, threshold: float) -> ArmSummary:
    runs, records = [run.summary for run in arm.runs], arm.completed
    selected = [run.selected for run in runs if run.selected]
    final = [run.final for run in runs if run.final]
    return ArmSummary(
        color=arm.color,
        runs=runs,
        lr=arm.spec.lr if arm.spec else None,
        selected_accuracy=spread(each.accuracy for each in selected),
        final_accuracy=spread(each.accuracy for each in final),
        selected_errors=spread(each.errors for each in selected),
        final_errors=spread(each.errors for each in final),
        selected_loss=spread(each.loss for each in selected),
        final_loss=spread(each.loss for each in final),
        initial_loss=spread(r.test.initial.loss for r in records if r.test and r.test.initial),
        validation_loss=spread(selected_checkpoint(r).validation.loss for r in records),
        seconds=spread(run.seconds for run in runs),
        threshold=[_reached(record, threshold) for record in records],
        omitted=_omitted(records) if records and any(records[0].spec.drop) else None,
    )


def _reached(record: Record, threshold: float) -> Reached:
    # An accuracy of exactly 98% may have been rounded down on its way through float32.
    first = next((c for c in record.history if c.validation.accuracy >= threshold - 1e-7), None)
    at = first or record.history[-1]
    return Reached(
        seed=record.spec.seed, epoch=at.epoch, seconds=at.train_seconds, censored=not first
    )


def _omitted(records: list[Record]) -> OmittedWork:
    spec, data = records[0].spec, records[0].data
    costs = [
        math.prod(each.shape) for each in layers(spec, math.prod(data.shape), len(data.classes))
    ]
    shares = [cost / sum(costs) for cost in costs[1:-1]]
    by_epoch = [spec.drop_rates(epoch) for epoch in range(spec.epochs)]
    expected = [mean(rates) for rates in zip(*by_epoch, strict=True)]
    by_run = [[skips / record.steps for skips in record.skips] for record in records]
    executed = [mean(rates) for rates in zip(*by_run, strict=True)]
    return OmittedWork(
        expected_branches=sum(expected),
        executed_branches=sum(executed),
        expected_share=sum(map(mul, expected, shares)),
        executed_share=sum(map(mul, executed, shares)),
    )
