"""Holding the WGSL against the PyTorch reference, and timing it, through `wgpu`."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from depthlab import streams
from depthlab.data.dataset import open_dataset
from depthlab.kernels.wgsl.host import MAX_STEPS, Gpu, Model
from depthlab.oracle import NORM_TOLERANCE, VALUE_TOLERANCE, Case
from depthlab.spec import Spec

# The least traffic of a step: W read forward; W and v read and written once backward.
FLOOR_BYTES_PER_PARAMETER = 20
COPY_BYTES = 128 << 20

Comparison = tuple[str, NDArray[Any], NDArray[Any]]  # name, actual, expected


class Timing(NamedTuple):
    parameters: int
    dispatches: int
    step_seconds: float

    @property
    def bytes_per_second(self) -> float:
        return FLOOR_BYTES_PER_PARAMETER * self.parameters / self.step_seconds


def failures(gpu: Gpu, case: Case) -> list[str]:
    """The tensors of a case that are outside the tolerances."""
    found = []
    for name, actual, expected in _comparisons(gpu, case):
        error = actual.ravel().astype(np.float64) - expected
        value = np.max(np.abs(error) / (1 + np.abs(expected)))
        norm_holds = np.linalg.norm(error) <= NORM_TOLERANCE * np.linalg.norm(expected)
        if not (value <= VALUE_TOLERANCE and norm_holds):  # so that a NaN fails
            found.append(f"{case.name}, {name}: off by {value:.1e}")
    return found


def _comparisons(gpu: Gpu, case: Case) -> Iterator[Comparison]:
    spec, batch = case.spec, case.spec.batch_size
    features = np.frombuffer(case.features, case.dtype).reshape(-1, case.inputs)
    model = Model(gpu, spec, features, np.array(case.labels), case.classes)
    initial = streams.initial_weights(spec, model.layers)
    sizes = [n for each in model.layers for n in (each.shape[0] * each.fan_in, each.shape[0])]

    def gains(kept: Sequence[bool], epoch: int) -> list[float]:
        return [k / (1 - p) for k, p in zip(kept, spec.drop_rates(epoch), strict=True)]

    def tensors(name: str, state: str, expected: bytes) -> Iterator[Comparison]:
        pair = model.state(state), np.frombuffer(expected, np.float32)
        parts = zip(*(np.split(each, np.cumsum(sizes)[:-1]) for each in pair), strict=True)
        for index, (ours, theirs) in enumerate(parts):
            yield f"{name} {state} of layer {index // 2} {'Wb'[index % 2]}", ours, theirs

    model.set_weights(initial)
    for inferred in case.inference:
        logits = model.logits(len(features), inferred.kept)
        yield f"inference {inferred.kept}", logits, np.frombuffer(inferred.logits, np.float32)
    for mask in case.masks:
        name, mask_gains = f"mask {mask.kept}", gains(mask.kept, 0)
        model.set_weights(initial)
        yield f"{name} logits", model.logits(batch, mask_gains), np.frombuffer(mask.logits, "f4")
        loss = model.train(range(batch), [mask_gains], [mask.dropout_seed])
        yield f"{name} loss", loss, np.array([mask.loss])
        yield from tensors(name, "momentum", mask.gradient)
    model.set_weights(initial)
    for number, step in enumerate(case.steps, 1):
        loss = model.train(step.order, [gains(step.kept, step.epoch)], [step.dropout_seed])
        yield f"step {number} loss", loss, np.array([step.loss])
        yield from tensors(f"step {number}", "weights", step.weights)
        yield from tensors(f"step {number}", "momentum", step.momentum)


def time_steps(gpu: Gpu, spec: Spec, seconds: float) -> Timing:
    """The fastest of ever longer submissions of dense steps, encoding and read-back included."""
    dataset = open_dataset(spec.dataset)
    train = dataset.examples("train", spec.train_size)
    model = Model(gpu, spec, train.features, train.labels, len(dataset.manifest.classes))
    model.set_weights(streams.initial_weights(spec, model.layers))
    dense = [1.0] * spec.branches
    order = streams.epoch_order(spec, 0)

    def step_seconds(steps: int) -> float:
        picked = np.resize(order, steps * spec.batch_size).tolist()
        began = time.perf_counter()
        model.train(picked, [dense] * steps, [0] * steps)
        return (time.perf_counter() - began) / steps

    best = step_seconds(1)
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        best = min(best, step_seconds(max(1, min(MAX_STEPS, int(seconds / 4 / best)))))
    parameters = sum(layer.parameters for layer in model.layers)
    return Timing(parameters, len(list(model.dispatches("train", dense))), best)


def copy_bytes_per_second(gpu: Gpu) -> float:
    """The device's memory speed, from copies of a buffer that is larger than its caches."""
    pair, copies, best = (gpu.storage(COPY_BYTES), gpu.storage(COPY_BYTES)), 8, 0.0
    for _ in range(3):
        encoder = gpu.device.create_command_encoder()
        for index in range(copies):
            encoder.copy_buffer_to_buffer(pair[index % 2], 0, pair[1 - index % 2], 0, COPY_BYTES)
        began = time.perf_counter()
        gpu.device.queue.submit([encoder.finish()])
        gpu.read(pair[0], 1)
        best = max(best, 2 * copies * COPY_BYTES / (time.perf_counter() - began))
    return best
