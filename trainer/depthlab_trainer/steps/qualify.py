"""Checking each fast path against the eager one on the user's device, and choosing among them."""

import time
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor

from depthlab.errors import LabError
from depthlab.record import Attempt
from depthlab.spec import Spec
from depthlab.weights import ModelData
from depthlab_trainer.device import Device
from depthlab_trainer.steps.eager import EagerStep
from depthlab_trainer.steps.paths import fast_paths, make_step
from depthlab_trainer.steps.state import Mask, State, Step
from depthlab_trainer.steps.trial import (
    TRIAL_BATCHES,
    TRIAL_STEPS,
    start_epoch,
    trial_spec,
    trial_state,
    typical_seconds,
)

# Of each tensor's norm. TF32 keeps 10 bits of each factor, and kernels round them differently.
FLOAT32_TOLERANCE, TF32_TOLERANCE = 1e-4, 1e-2
TRIES = 3


class Choice(NamedTuple):
    path: str
    attempts: list[Attempt]


class MismatchError(Exception):
    pass


_choices: dict[tuple[object, ...], Choice] = {}


def choose_path(spec: Spec, data: ModelData, device: Device, wanted: str) -> Choice:
    """Decided once per process for each kind of network."""
    offered = fast_paths(spec, device)
    if wanted not in ("auto", "eager", *offered):
        choices = ", ".join([*offered, "eager"])
        raise LabError(f"path: for this network, {device.name} offers {choices}, not {wanted}")
    trial = trial_spec(spec)
    key = (trial, tuple(data.shape), data.dtype, len(data.classes), device, wanted)
    if key not in _choices:
        attempts = []
        for path in [path for path in offered if wanted in ("auto", path)]:
            attempts.append(_attempt(path, trial, data, device))
            # A CPU's choice does not rest on a timing, so its results repeat bit for bit.
            if attempts[-1].passed and not device.is_cuda:
                break
        passed = [attempt for attempt in attempts if attempt.passed]
        if attempts and not passed and wanted != "auto":
            raise LabError(f"path: {wanted} cannot be used: {attempts[0].reason}")
        best = min(passed, key=lambda attempt: attempt.step_ms or 0).backend if passed else "eager"
        _choices[key] = Choice(best, attempts)
    return _choices[key]


def _attempt(path: str, spec: Spec, data: ModelData, device: Device) -> Attempt:
    start, step_ms, reason = time.perf_counter(), None, ""
    try:
        step = make_step(path, trial_state(spec, data, device), device)
        # Only a graph carries anything over from one epoch to the next.
        steps = TRIAL_STEPS if device.is_cuda else TRIAL_BATCHES
        check(step, TF32_TOLERANCE if device.tf32 else FLOAT32_TOLERANCE, steps)
        if device.is_cuda:
            masks = start_epoch(step.state, 0)
            step_ms = 1000 * typical_seconds(step, masks, device)
    except Exception as error:  # a compiler or driver can fail in any way; eager remains
        reason = f"{type(error).__name__}: {error}"
    seconds = time.perf_counter() - start
    return Attempt(backend=path, passed=not reason, reason=reason, seconds=seconds, step_ms=step_ms)


def check(step: Step, tolerance: float, steps: int = TRIAL_STEPS) -> None:
    """Take steps beside the eager path, with changing masks, gains and dropout seeds."""
    state, batch = step.state, step.state.spec.batch_size
    before, expected = ([tensor.clone() for tensor in state.tensors()] for _ in range(2))
    # Each branch is both kept and dropped, and each mask comes back under other gains.
    masks = [
        tuple(pattern[index % 2] or not p for index, p in enumerate(state.spec.drop))
        for pattern in product((True, False), repeat=2)
    ]
    for epoch in range(steps // TRIAL_BATCHES):
        start_epoch(state, epoch)
        masks = [*masks[1:], masks[0]]
        for index, kept in enumerate(masks):
            size = (batch + 1) // 2 if index == len(masks) - 1 else batch
            _copy(state.tensors(), before)
            step.prepare(kept, size)
            if not all(map(torch.equal, state.tensors(), before)):
                raise MismatchError("its set-up changed the training state")
            _check_step(step, kept, size, tolerance, before, expected)


def _check_step(
    step: Step,
    kept: Mask,
    size: int,
    tolerance: float,
    before: list[Tensor],
    expected: list[Tensor],
) -> None:
    state = step.state
    for _ in range(TRIES):
        EagerStep(state)(kept, size)
        _copy(state.tensors(), expected)
        _copy(before, state.tensors())
        step(kept, size)
        if not (difference := _difference(state, before, expected, tolerance)):
            return
        # Rounding can put one unit on the other side of its ReLU, which changes the gradient by
        # far more than the tolerance. Unlike a fault, that does not recur on other examples.
        _copy(before, state.tensors())
        state.feed.order.add_(size).remainder_(state.spec.train_size)
    raise MismatchError(f"{difference} from the eager path's")


def _copy(sources: list[Tensor], targets: list[Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)


def _difference(
    state: State, before: list[Tensor], expected: list[Tensor], tolerance: float
) -> str | None:
    weights, momentum, counter, loss_sum = expected
    if not torch.equal(state.feed.step, counter):
        return "the step counter differs"
    if not abs(state.feed.loss_sum - loss_sum) <= tolerance * abs(loss_sum - before[3]):
        return "the loss differs"
    names = [name for name, _ in state.network.named_parameters()]
    sizes = [parameter.numel() for parameter in state.network.parameters()]
    vectors = state.weights, weights, before[0], state.momentum, momentum
    parts = zip(names, *(vector.split(sizes) for vector in vectors), strict=True)
    rounding = torch.finfo(torch.float32).eps
    for name, w, expected_w, w_before, v, expected_v in parts:
        if not v.dist(expected_v) <= tolerance * expected_v.norm():
            return f"the momentum of {name} differs"
        # Against the size of the update, which is far smaller than the weights.
        if not w.dist(expected_w) <= tolerance * w_before.dist(expected_w) + rounding * w.norm():
            return f"{name} differs"
    return None
