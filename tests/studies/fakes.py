"""Made-up records, and an executor that returns them, for testing what lies above the engines."""

import asyncio
import math
import random
from contextlib import nullcontext

from typer.testing import CliRunner

from depthlab import record as r
from depthlab.cli import app
from depthlab.spec import parse_spec
from depthlab.studies.driver import drive
from depthlab.studies.folder import open_folder
from depthlab.studies.plan import plan_study
from depthlab.studies.study import parse_study


def _score(rng, labels, rate, loss):
    predictions = [(y + 1) % 10 if rng.random() < rate else y for y in labels]
    wrong = [i for i, y in enumerate(labels) if predictions[i] != y]
    accuracy = 1 - len(wrong) / len(labels)
    return r.TestScore(
        loss=loss, accuracy=accuracy, errors=len(wrong), predictions=predictions, wrong=wrong
    )


def fake_record(arm="arm", spec=None, status="completed", backend="cpu", **fields):
    """Validation loss is lowest at lr 0.03, and dropping costs accuracy and saves time."""
    spec = spec or parse_spec({"test_size": 200, "epochs": 3} | fields)
    rng = random.Random(repr(spec))
    floor = 0.1 + 0.05 * abs(math.log(spec.lr / 0.03))
    seconds = 10 / (1 + sum(spec.drop)) + rng.random() / 10
    history = [
        r.Checkpoint(
            epoch=epoch,
            steps=epoch * spec.steps_per_epoch,
            train_seconds=seconds * epoch / spec.epochs,
            train_loss=1 / epoch,
            validation=r.Score(loss=floor + 1 / epoch, accuracy=1 - 0.04 / epoch, errors=0),
        )
        for epoch in range(1, spec.epochs + 1)
        if spec.is_checkpoint(epoch)
    ]
    steps, labels, test = history[-1].steps, [i % 10 for i in range(spec.test_size)], None
    if status == "completed" and labels:
        rate = 0.05 + 0.1 * sum(spec.drop)
        test = r.TestResults(
            labels=labels,
            hash=f"test {spec.test_size}",
            selected=_score(rng, labels, rate, floor + rng.random() / 10),
            final=_score(rng, labels, rate, floor + rng.random() / 10),
        )
    return r.Record(
        format=1,
        status=status,
        reason="" if status == "completed" else "made up",
        arm=arm,
        spec=spec,
        backend=backend,
        started="2026-01-01T00:00:00Z",
        data=r.DataShape(shape=[28, 28, 1], classes=list("0123456789")),
        steps=steps,
        skips=[round(p * steps) for p in spec.drop],
        history=history,
        selected_epoch=spec.epochs if status == "completed" else None,
        test=test,
        seconds=r.Seconds(train=seconds, evaluate=1, total=seconds + 1),
        hashes=r.Hashes(
            init=f"{spec.seed} {spec.hidden} {spec.parameterization}",
            order=f"{spec.seed} {spec.sampler} {spec.epochs} {spec.train_size}",
            gates=f"{spec.seed} {spec.drop}",
            data=f"{spec.train_size}",
            split=f"{spec.train_size}",
        ),
        environment=r.Environment(device="none", software={}, source_hash="0", variant="fake"),
    )


class FakeExecutor:
    def __init__(self, slots=1, status=lambda job: "completed", seconds=0.0, estimate=1.0):
        self.slots, self.status, self.seconds, self.estimate = slots, status, seconds, estimate
        self.jobs, self.running, self.most_running = [], 0, 0

    async def run(self, job):
        self.jobs.append(job)
        self.running += 1
        self.most_running = max(self.most_running, self.running)
        try:
            await asyncio.sleep(self.seconds)
            return fake_record(job.arm, job.spec, self.status(job))
        finally:
            self.running -= 1

    async def estimate_seconds(self, spec):
        return self.estimate


STUDY = """
seeds = [1, 2, 3]
control = "dense"
base = { epochs = 3, test_size = 200 }
arms.dense = {}
arms.dropped = { drop = [0.5, 0.5, 0.5, 0.5] }
"""
TUNED = STUDY + "tuning = { seeds = [9], lr = [0.01, 0.03, 0.1] }\npilot.base.epochs = 1\n"


def plan_of(text):
    return plan_study(parse_study(text))


def run_plan(text, out=None, executor=None, **options):
    """Drive a study's text to its results, in a folder or in memory."""
    with open_folder(out) if out else nullcontext(options.pop("store", None)) as store:
        return asyncio.run(drive(plan_of(text), executor or FakeExecutor(), store, **options))


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
