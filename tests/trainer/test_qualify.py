"""The check that a fast path must pass, and what graphs need of a step."""

import pytest
import torch

from depthlab.errors import LabError
from depthlab.spec import parse_spec
from depthlab.weights import ModelData
from depthlab_trainer import train
from depthlab_trainer.device import Device
from depthlab_trainer.steps import paths, qualify
from depthlab_trainer.steps.eager import EagerStep
from depthlab_trainer.steps.graphs import GraphedStep
from depthlab_trainer.steps.manual import ManualStep
from depthlab_trainer.steps.products import Products
from depthlab_trainer.steps.trial import start_epoch, trial_spec, trial_state
from tests.trainer.support import TINY, ReplayRecorder, outcome

CPU = Device(torch.device("cpu"), tf32=False, threads=1)
DATA = ModelData(shape=[8, 8, 1], dtype="uint8", classes=list("abc"))
VARIED = TINY | {"drop": [0.3, 0.6], "drop_schedule": "decreasing", "unit_dropout": 0.2}


@pytest.fixture(autouse=True)
def no_earlier_choices(monkeypatch):
    monkeypatch.setattr(qualify, "_choices", {})


def graphed(step_class=ManualStep, graph_class=GraphedStep, products_class=Products):
    state = trial_state(trial_spec(parse_spec(VARIED, shrinkage=0.1)), DATA, CPU)
    return graph_class(step_class(state, products_class(state.spec)), ReplayRecorder())


class GainsOnTheHost(ManualStep):
    def __call__(self, kept, size):
        feed = self.state.feed
        live = feed.gains
        if not hasattr(self, "first_gains"):
            self.first_gains = [torch.tensor(1 / (1 - p)) for p in self.state.spec.drop]
        feed.gains = self.first_gains
        super().__call__(kept, size)
        feed.gains = live


class OneDropoutMask(ManualStep):
    def __init__(self, state, products):
        super().__init__(state, products)
        start_epoch(state, 0)
        self.seeds = state.feed.seeds.clone()

    def __call__(self, kept, size):
        feed = self.state.feed
        live, feed.seeds = feed.seeds, self.seeds
        super().__call__(kept, size)
        feed.seeds = live


class WarmUpKept(GraphedStep):
    def prepare(self, kept, size):
        if (kept, size) not in self.replays:
            self.replays[kept, size] = self.recorder.record(lambda: self.step(kept, size))


class NoShrinkage(Products):
    def shrink(self, layer):
        pass


class WrongMomentum(Products):
    def __init__(self, spec):
        super().__init__(spec)
        self.momentum = 0.85


def test_a_sound_graph_passes_and_is_captured_once_per_mask_and_size():
    step = graphed()
    qualify.check(step, qualify.FLOAT32_TOLERANCE)
    assert len({kept for kept, _ in step.replays}) == 4
    assert step.recorder.recordings == len(step.replays) == 8


@pytest.mark.parametrize(
    "fault",
    [
        {"step_class": GainsOnTheHost},
        {"step_class": OneDropoutMask},
        {"graph_class": WarmUpKept},
        {"products_class": NoShrinkage},
        {"products_class": WrongMomentum},
    ],
    ids=lambda fault: next(iter(fault.values())).__name__,
)
def test_each_known_fault_fails_even_at_the_tf32_tolerance(fault):
    with pytest.raises(qualify.MismatchError):
        qualify.check(graphed(**fault), qualify.TF32_TOLERANCE)


def test_a_replayed_run_equals_an_unreplayed_one(monkeypatch):
    monkeypatch.setattr(paths, "CudaRecorder", ReplayRecorder)
    monkeypatch.setattr(qualify, "fast_paths", lambda *_: ["graph", "manual"])
    replayed, manual = (train(VARIED, epochs=6, path=path) for path in ("auto", "manual"))
    assert (replayed.environment.variant, replayed.steps) == ("graph", 24)
    assert replayed.seconds.setup > manual.seconds.setup
    assert outcome(replayed) == outcome(manual)


def test_a_failing_path_is_recorded_and_passed_over(monkeypatch):
    monkeypatch.setattr(qualify, "fast_paths", lambda *_: ["graph", "manual"])
    monkeypatch.setattr(paths, "ColumnProducts", WrongMomentum)
    record = train(TINY, epochs=1)
    assert (record.status, record.environment.variant) == ("completed", "eager")
    assert [(each.backend, each.passed) for each in record.attempts] == [
        ("graph", False),
        ("manual", False),
    ]
    assert "momentum of stem.weight" in record.attempts[1].reason
    with pytest.raises(LabError, match="path: manual cannot be used"):
        train(TINY, path="manual")


def test_a_gpu_takes_the_faster_of_the_paths_that_pass(monkeypatch):
    class PretendGpu(Device):
        is_cuda = True

        def wait(self):
            pass

    def typical_seconds(step, masks, device):
        return 2.0 if isinstance(step, GraphedStep) else 1.0

    monkeypatch.setattr(paths, "CudaRecorder", ReplayRecorder)
    monkeypatch.setattr(qualify, "fast_paths", lambda *_: ["graph", "manual"])
    monkeypatch.setattr(qualify, "typical_seconds", typical_seconds)
    choice = qualify.choose_path(parse_spec(TINY), DATA, PretendGpu(CPU.torch, False, 1), "auto")
    assert [each.step_ms for each in choice.attempts] == [2000, 1000]
    assert choice.path == "manual"


@pytest.mark.parametrize("loss", ["cross-entropy", "squared-error"])
def test_a_step_reads_no_value_and_uses_no_host_tensor(loss):
    """On the meta device tensors have no values, so reading one raises, as in a capture."""
    meta = Device(torch.device("meta"), tf32=False, threads=1)
    spec = trial_spec(parse_spec(VARIED, loss=loss, shrinkage=0.1, head_relu=True))
    state = trial_state(spec, DATA, meta)
    start_epoch(state, 0)
    for step in (EagerStep(state), ManualStep(state, Products(spec))):
        step((True, False), 7)
        assert step.logits(state.feed.examples.features).is_meta


def test_a_dropped_branch_is_not_computed():
    state = trial_state(trial_spec(parse_spec(VARIED)), DATA, CPU)
    start_epoch(state, 0)
    state.layers[1].parameters.fill_(torch.nan)
    ManualStep(state, Products(state.spec))((False, True), 64)
    assert state.momentum.isfinite().all()
    assert state.layers[0].momentum.any()
    assert not state.layers[1].momentum.any()
