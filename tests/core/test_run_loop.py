import hashlib
import json

import numpy as np
import pytest

from depthlab import network, parse_spec, streams
from depthlab.data.dataset import open_dataset
from depthlab.data.shards import data_hashes
from depthlab.record import parse_record
from reference.run import epoch_losses

QUICK = {"preset": "tiny", "train_size": 500, "validation_size": 200, "test_size": 200, "epochs": 3}


def sha256(parts):
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()


def outcome(record):
    losses = [(c["train_loss"], c["validation"]) for c in record["history"]]
    return record["status"], record["hashes"], record["test"], losses


@pytest.mark.parametrize(("drop", "loss"), [(0, 0.486236), (0.5, 1.055936)])
def test_the_default_run(run_in_page, drop, loss):
    record = parse_record(json.dumps(run_in_page(drop=[drop] * 4)))
    assert (record.status, record.steps, record.backend) == ("completed", 630, "cpu")
    assert record.history[0].validation.loss == pytest.approx(loss, abs=1e-3)
    assert record.test.selected.accuracy > 0.9
    wrong = np.flatnonzero(np.array(record.test.final.predictions) != record.test.labels)
    assert (record.test.final.wrong, record.test.final.errors) == (wrong.tolist(), len(wrong))
    assert 0 < record.seconds.train + record.seconds.evaluate < record.seconds.total


@pytest.mark.parametrize(
    "fields",
    [
        {"drop": [0.1, 0.2, 0.3, 0.8], "drop_schedule": "decreasing", "seed": 2**32 - 1},
        {"drop_last": True, "unit_dropout": 0.2, "validation_size": 10_000},
        {"sampler": "replacement", "drop_last": True},
        {"sampler": "shuffle-once", "parameterization": "mup", "loss": "squared-error"},
        {"raw_pixels": True, "head_relu": True, "shrinkage": 2e-5, "lr": 1e-4, "batch_size": 37},
    ],
)
def test_streams_data_and_losses_are_those_of_python(run_in_page, fields):
    spec, record = parse_spec(QUICK | fields), run_in_page(**QUICK | fields)
    mnist, epochs = open_dataset("mnist"), range(spec.epochs)
    gates = [streams.epoch_gates(spec, epoch) for epoch in epochs]
    data, split = data_hashes(
        mnist.examples("train", spec.train_size), mnist.examples("validation", spec.validation_size)
    )
    assert record["hashes"] == {
        "init": sha256([streams.initial_weights(spec, network.layers(spec, 784, 10))]),
        "order": sha256(streams.epoch_order(spec, epoch) for epoch in epochs),
        "gates": sha256(gates),
        "data": data,
        "split": split,
    }
    assert record["test"]["hash"] == mnist.examples("test", spec.test_size).hash()
    assert record["skips"] == (~np.concatenate(gates)).sum(axis=0).tolist()
    for checkpoint, expected in zip(record["history"], epoch_losses(spec), strict=True):
        losses = checkpoint["train_loss"], checkpoint["validation"]["loss"]
        assert losses == pytest.approx(expected, abs=1e-3)


def test_the_selected_checkpoint_is_the_run_cut_short_there(run_in_page):
    overfitting = QUICK | {"train_size": 100, "epochs": 60, "lr": 0.1, "evaluate_every": 5}
    record = run_in_page(**overfitting)
    best = min(record["history"], key=lambda checkpoint: checkpoint["validation"]["loss"])
    assert [c["epoch"] for c in record["history"]] == [1, *range(5, 61, 5)]
    assert record["selected_epoch"] == best["epoch"] < 60
    shorter = run_in_page(**overfitting | {"epochs": best["epoch"]})
    assert record["test"]["selected"] == shorter["test"]["final"] != record["test"]["final"]


def test_a_tie_goes_to_the_earliest_and_chance_is_not_divergence(run_in_page):
    record = run_in_page(**QUICK | {"lr": 1e-30})
    assert (record["status"], record["selected_epoch"]) == ("completed", 1)


def test_squared_error_also_scores_the_untrained_network(run_in_page):
    rich = {"preset": None, "hidden": [512, 512], "residual": False, "parameterization": "mup"}
    test = run_in_page(**QUICK | rich | {"loss": "squared-error", "lr": 1})["test"]
    assert test["final"]["loss"] < test["initial"]["loss"] == pytest.approx(0.1, abs=0.01)


def test_a_diverged_run_has_no_test_scores(run_in_page):
    record = parse_record(json.dumps(run_in_page(**QUICK | {"lr": 1e6})))
    assert (record.status, record.test) == ("diverged", None)
    assert "not finite" in record.reason


def test_runs_side_by_side_equal_runs_one_at_a_time(page, run_in_page):
    specs = [QUICK | {"seed": seed, "drop": [0.2 * seed] * 4} for seed in range(5)]
    script = """async (specs) => {
      Object.defineProperty(navigator, "hardwareConcurrency", { value: 3 });
      const plan = await depthlab.openPlan(specs);
      return Promise.all(specs.map(async (spec) => (await plan.run(spec)).record));
    }"""
    together = page.evaluate(script, specs)
    assert {record["environment"]["concurrency"] for record in together} == {3}
    assert len(page.workers) == 3
    assert list(map(outcome, together)) == [outcome(run_in_page(**spec)) for spec in specs]


def test_stop_keeps_the_history_and_the_next_run_works(page, run_in_page):
    script = """(spec) => {
      const stop = new AbortController();
      const onProgress = ({ checkpoint }) => checkpoint?.epoch === 2 && stop.abort();
      return depthlab.run(spec, { signal: stop.signal, onProgress });
    }"""
    record = page.evaluate(script, {"epochs": 10_000})
    assert (record["status"], record["test"]) == ("stopped", None)
    assert 2 <= len(record["history"]) < 100
    assert run_in_page(**QUICK)["status"] == "completed"


def test_masked_inference_starts_from_the_run_s_own_logits(page):
    script = """async (fields) => {
      const spec = depthlab.checkSpec(fields);
      const { weights, testLogits } = await (await depthlab.openPlan([spec])).run(spec, { keepWeights: true });
      const { features } = await depthlab.examples("mnist", "test", spec.test_size);
      const masks = [[true, true, true, true], [true, false, true, true]];
      const logits = await depthlab.infer(depthlab.specNetwork(spec), weights.final, features, masks);
      return logits.map((each) => each.join() === testLogits.final.join());
    }"""  # noqa: E501
    assert page.evaluate(script, QUICK) == [True, False]


@pytest.mark.parametrize(
    ("spec", "start"),
    [({"lr": -1}, "lr:"), ({"backend": "tpu"}, "backend:"), ({"dataset": "x"}, "dataset:")],
)
def test_run_rejects_with_the_reason(page, spec, start):
    assert page.evaluate("(s) => depthlab.run(s).catch((e) => e.message)", spec).startswith(start)
