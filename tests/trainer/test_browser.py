"""The trainer and the page run the same run."""

import json

import pytest

from depthlab.record import parse_record
from depthlab_trainer import train

SCALING = {"hidden": [64, 64], "residual": False, "loss": "squared-error", "lr": 1}


@pytest.mark.parametrize(
    "fields",
    [
        {"drop": [0.1, 0.2, 0.3, 0.4]},
        {"preset": "tiny", "unit_dropout": 0.2, "drop_last": True, "sampler": "shuffle-once"},
        SCALING | {"parameterization": "mup", "sampler": "replacement", "dataset": "fashion-mnist"},
    ],
    ids=["dropping", "unit-dropout", "mup"],
)
def test_hashes_are_equal_and_one_epoch_agrees(fields, run_in_page):
    page = parse_record(json.dumps(run_in_page(**fields, epochs=1, backend="cpu")))
    ours = train(fields, epochs=1)
    for name in ("status", "spec", "data", "hashes", "steps", "skips", "selected_epoch"):
        assert getattr(ours, name) == getattr(page, name)
    assert (ours.test.hash, ours.test.labels) == (page.test.hash, page.test.labels)

    def losses(record):
        (checkpoint,) = record.history
        initial = [record.test.initial.loss] if record.test.initial else []
        return [checkpoint.train_loss, checkpoint.validation.loss, record.test.final.loss, *initial]

    assert losses(ours) == pytest.approx(losses(page), rel=1e-3)
    assert abs(ours.test.final.errors - page.test.final.errors) <= 4  # of 2,000
