"""Every path against the reference."""

import numpy as np
import pytest
import torch

from depthlab import streams
from depthlab.spec import parse_spec
from depthlab_trainer import train
from depthlab_trainer.steps.eager import EagerStep
from depthlab_trainer.steps.graphs import GraphedStep
from depthlab_trainer.steps.manual import ManualStep
from depthlab_trainer.steps.products import ColumnProducts, OneDnnProducts, Products
from reference.cnn import ConvolutionalNetwork
from reference.run import epoch_losses
from tests.trainer.support import (
    ReplayRecorder,
    assert_close,
    check_case,
    make_state,
    take_step,
    tensor_sizes,
)


def onednn_in_small_tiles(state):
    products = OneDnnProducts(state.spec)
    products.TILE = 500 * state.spec.hidden[0] // 64
    return ManualStep(state, products)


PATHS = {
    "eager": EagerStep,
    "manual": lambda state: ManualStep(state, Products(state.spec)),
    "manual-columns": lambda state: ManualStep(state, ColumnProducts(state.spec)),
    "onednn": lambda state: ManualStep(state, OneDnnProducts(state.spec)),
    "onednn-tiled": onednn_in_small_tiles,
    "replayed": lambda state: GraphedStep(PATHS["manual"](state), ReplayRecorder()),
}


@pytest.mark.parametrize("path", PATHS)
def test_every_case_matches_the_reference(path, oracle_cases, subtests):
    for name, case in oracle_cases.items():
        with subtests.test(name):
            check_case(case, PATHS[path])


@pytest.mark.parametrize(
    "fields",
    [
        {"lr": 0.3, "shrinkage": 0.01},
        {"lr": 1e-4, "raw_pixels": True, "head_relu": True},
        *(
            {"parameterization": name, "loss": "squared-error", "lr": 0.5}
            for name in ("ntp", "ntp-lr", "mup", "mup-lr", "mfp")
        ),
    ],
    ids=str,
)
@pytest.mark.parametrize("replayed", [False, True])
def test_the_cnn_matches_its_raw_forms(fields, replayed):
    spec = parse_spec(fields, architecture="cnn", residual=False, hidden=[6, 9, 5, 7], batch_size=5)
    shape, generator = (11, 8, 3), np.random.default_rng(0)
    x = torch.tensor(generator.integers(256, size=(30, 11 * 8 * 3), dtype=np.uint8))
    y = torch.tensor(generator.integers(4, size=30))
    reference, state = ConvolutionalNetwork(spec, shape, 4), make_state(spec, shape, 4, x, y)
    step = GraphedStep(EagerStep(state), ReplayRecorder()) if replayed else EagerStep(state)
    assert_close(step.logits(x), reference.logits(x, []).detach())
    for index, size in enumerate([5, 5, 5, 5, 3]):
        order, kept = list(range(5 * index, 5 * index + size)), [True] * 3
        expected = reference.step(x[order], y[order], kept, 0, 0)
        assert_close(take_step(step, kept, order, 0, 0), expected)
        assert_close(state.weights, reference.weights(), tensor_sizes(state))
        assert_close(state.momentum, reference.momentum(), tensor_sizes(state))
    assert state.layers[0].weight_momentum.any()


@pytest.mark.parametrize(("drop", "loss"), [(0.0, 0.486236), (0.5, 1.055936)])
def test_the_first_epoch_gives_the_protocols_values(drop, loss):
    record = train(epochs=1, drop=[drop] * 4)
    assert record.history[0].validation.loss == pytest.approx(loss, abs=1e-3)
    assert record.hashes.init == "e5a01569dcfed3bf580f4b53c466f42dae85104b365fd3650d0c7a8d0a5684fc"


@pytest.mark.parametrize(
    "fields",
    [
        {"drop": [0.2, 0.6], "drop_schedule": "decreasing", "unit_dropout": 0.2},
        {"sampler": "replacement", "drop_last": True},
        {"sampler": "shuffle-once", "parameterization": "mfp", "loss": "squared-error"},
    ],
    ids=str,
)
def test_whole_runs_match_the_reference(fields):
    spec = parse_spec(fields, hidden=[24, 20, 16], train_size=300, validation_size=100, epochs=3)
    losses = [(each.train_loss, each.validation.loss) for each in train(spec).history]
    assert_close(losses, list(epoch_losses(spec)))


@pytest.mark.parametrize("rate", [1e-12, 0.2, 0.5, 0.93, 1 - 1e-12])
def test_unit_dropout_on_the_device_follows_the_stream(rate):
    spec = parse_spec(hidden=[33, 7], unit_dropout=rate, batch_size=9)
    feed = make_state(spec, [2], 2, torch.zeros(9, 2), torch.zeros(9, dtype=torch.int64)).feed
    for seed in [0, 2**31 - 1, 2**31, 2**32 - 1, *streams.outputs(5, 0, 20).tolist()]:
        feed.start(0, np.arange(6), np.array([seed], np.uint32))
        kept = torch.cat(feed.batch(6).units, dim=1) > 0
        assert np.array_equal(kept, streams.kept_units(spec, seed, 6))
