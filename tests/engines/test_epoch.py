"""One real epoch of MNIST on every engine, through the lab's own interface."""

import pytest

from depthlab.parity.checks import EPOCH_TOLERANCE, FIRST_EPOCH_LOSS
from depthlab.spec import parse_spec
from reference.run import epoch_losses

# The protocol's own run. In some others a ReLU's input lies within rounding of zero, and whichever
# way an engine rounds it moves the epoch's loss by more than the tolerance.
ONE_EPOCH = {"epochs": 1, "test_size": 0, "drop": [0.5] * 4}


@pytest.fixture(scope="module")
def reference_epoch():
    return next(epoch_losses(parse_spec(ONE_EPOCH)))


@pytest.mark.parametrize("backend", ["cpu", "webgpu", "webgl"])
def test_one_real_epoch(run_in_page, backend, reference_epoch):
    record = run_in_page(**ONE_EPOCH, backend=backend)
    assert (record["status"], record["backend"]) == ("completed", backend)
    [checkpoint] = record["history"]
    losses = checkpoint["train_loss"], checkpoint["validation"]["loss"]
    assert losses == pytest.approx(reference_epoch, abs=EPOCH_TOLERANCE)


def test_the_loss_that_parity_expects_is_the_reference_s():
    _, validation_loss = next(epoch_losses(parse_spec({})))
    assert validation_loss == pytest.approx(FIRST_EPOCH_LOSS, abs=1e-4)
