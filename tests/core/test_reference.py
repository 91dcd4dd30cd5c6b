from itertools import product

import msgspec
import numpy as np
import pytest
import torch

from depthlab import network, parse_spec
from depthlab.oracle import Oracle
from depthlab.paths import FIXTURE
from reference.cases import fixture
from reference.model import Network
from reference.run import epoch_losses


def floats(data):
    return np.frombuffer(data, np.float32)


def assert_same(committed, fresh):
    """Another processor may round PyTorch's sums differently."""
    if isinstance(fresh, msgspec.Struct):
        assert_same(msgspec.structs.astuple(committed), msgspec.structs.astuple(fresh))
    elif isinstance(fresh, list | tuple):
        for pair in zip(committed, fresh, strict=True):
            assert_same(*pair)
    elif isinstance(fresh, bytes) and committed != fresh:
        np.testing.assert_allclose(floats(committed), floats(fresh), rtol=1e-6, atol=1e-6)
    else:
        assert committed == (pytest.approx(fresh, rel=1e-6) if type(fresh) is float else fresh)


def test_the_committed_fixture_is_current():
    assert_same(msgspec.json.decode(FIXTURE.read_bytes(), type=Oracle), fixture())


def test_a_dropped_branch_is_frozen_and_a_kept_one_moves():
    toy = fixture().cases[0]
    assert len({tuple(probe.kept) for probe in toy.masks}) == 16
    ends = np.cumsum([n.parameters for n in network.layers(toy.spec, toy.inputs, toy.classes)])
    for before, after in zip(toy.steps, toy.steps[1:], strict=False):
        for state in ("weights", "momentum"):
            change = floats(getattr(after, state)) - floats(getattr(before, state))
            assert [part.any() for part in np.split(change, ends[:-1])[1:-1]] == after.kept


def test_the_mean_over_a_gate_is_the_evaluation_value():
    spec = parse_spec(hidden=[6, 5], drop=[0.3])
    model = Network(spec, 4, 3)
    with torch.no_grad():
        model.layers[1].bias += 5  # keeps the ReLU linear, so the logits show the pre-activation
    x = torch.rand(8, 4, generator=torch.Generator().manual_seed(0))
    kept, dropped = (model.logits(x, model.training_gains(k, 0)) for k in product([True, False]))
    torch.testing.assert_close(0.7 * kept + 0.3 * dropped, model.logits(x, [1.0]))


@pytest.mark.parametrize(("drop", "loss"), [(0, 0.486236), (0.5, 1.055936)])
def test_protocol_losses(drop, loss):
    assert next(epoch_losses(parse_spec(drop=[drop] * 4)))[1] == pytest.approx(loss, abs=1e-3)
