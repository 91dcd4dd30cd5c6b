"""A network of the run's shape on made-up data, for checking and timing paths."""

import math
import time
from collections.abc import Sequence

import numpy as np
import torch

from depthlab import streams
from depthlab.spec import Spec
from depthlab.weights import ModelData, named_layers
from depthlab_trainer.device import Device
from depthlab_trainer.examples import Tensors
from depthlab_trainer.steps.state import Mask, State, Step

TRIAL_STEPS = 20
TRIAL_BATCHES = 4
TIMING_SECONDS = 0.1
# Unequal, and none is 0.5, where 1/p and 1/(1-p) cannot be told apart.
TRIAL_DROP = (0.3, 0.6, 0.4, 0.7) * 2


def trial_spec(spec: Spec) -> Spec:
    """What decides the code that a step runs is kept; the rest is the same for every run."""
    return Spec(
        architecture=spec.architecture,
        hidden=spec.hidden,
        residual=spec.residual,
        drop=TRIAL_DROP[: spec.branches] if any(spec.drop) else spec.drop,
        drop_schedule="decreasing",
        unit_dropout=0.25 if spec.unit_dropout else 0.0,
        raw_pixels=spec.raw_pixels,
        head_relu=spec.head_relu,
        shrinkage=0.01 if spec.shrinkage else 0.0,
        loss=spec.loss,
        parameterization="standard" if spec.parameterization == "standard" else "ntp",
        batch_size=spec.batch_size,
        train_size=spec.batch_size * TRIAL_BATCHES,
        epochs=TRIAL_STEPS // TRIAL_BATCHES + 1,
        lr=0.01,
    )


def trial_state(spec: Spec, data: ModelData, device: Device) -> State:
    generator = np.random.default_rng(0)
    values = generator.random((spec.train_size, math.prod(data.shape)), np.float32)
    # Mostly zeros, and inputs of at most 1, so that no trial diverges.
    values = np.where(values < 0.8, 0, values * (1.2 if spec.raw_pixels else 255))
    features = values.astype(np.uint8) if data.dtype == "uint8" else values / 255
    labels = generator.integers(len(data.classes), size=spec.train_size)
    examples = Tensors(*(torch.from_numpy(each).to(device.torch) for each in (features, labels)))
    weights = [
        (generator.random(layer.parameters, np.float32) - 0.5) * (2 * layer.scale)
        for layer in named_layers(spec, data).values()
    ]
    return State(spec, data, examples, np.concatenate(weights))


def start_epoch(state: State, epoch: int) -> list[Mask]:
    spec = state.spec
    order, seeds = streams.epoch_order(spec, epoch), streams.epoch_dropout_seeds(spec, epoch)
    state.feed.start(epoch, order, seeds)
    return [tuple(kept) for kept in streams.epoch_gates(spec, epoch).tolist()]


def time_steps(step: Step, masks: Sequence[Mask], device: Device) -> float:
    """Seconds per step over the first steps of the feed's epoch, which are then undone."""
    size = step.state.spec.batch_size
    step.state.feed.step.zero_()
    for kept in set(masks):
        step.prepare(kept, size)
    with step.state.restored():
        device.wait()
        start = time.perf_counter()
        for kept in masks:
            step(kept, size)
        device.wait()
        return (time.perf_counter() - start) / len(masks)


def typical_seconds(step: Step, masks: Sequence[Mask], device: Device) -> float:
    """The median of brief timings, after one that warms up."""
    end, timings = time.perf_counter() + TIMING_SECONDS, list[float]()
    while len(timings) < 2 or time.perf_counter() < end:
        timings.append(time_steps(step, masks, device))
    return float(np.median(timings[1:]))
