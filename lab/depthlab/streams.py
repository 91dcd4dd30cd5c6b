"""The random streams of a run. lab/web/run/streams.ts gives the same values."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from depthlab.network import Layer
from depthlab.spec import Spec

INCREMENT = 0x6D2B79F5
ORDER_OFFSET = 100_000
GATE_OFFSET = 200_000
DROPOUT_OFFSET = 300_000


def outputs(seed: int, start: int, count: int) -> NDArray[np.uint32]:
    """`count` outputs of mulberry32, after skipping the first `start`."""
    t = np.arange(1, count + 1, dtype=np.uint32)
    t *= np.uint32(INCREMENT)
    t += np.uint32((seed + start * INCREMENT) % 2**32)
    t = (t ^ (t >> 15)) * (t | 1)
    t ^= t + (t ^ (t >> 7)) * (t | 61)
    return np.asarray(t ^ (t >> 14), dtype=np.uint32)


def uniforms(seed: int, start: int, count: int) -> NDArray[np.float64]:
    return outputs(seed, start, count) / 2**32


def normals(seed: int, count: int) -> NDArray[np.float64]:
    """Box-Muller: each pair of uniforms gives a cosine draw and then a sine draw."""
    u = uniforms(seed, 0, count + count % 2)
    radius, angle = np.sqrt(-2 * np.log(1 - u[0::2])), 2 * np.pi * u[1::2]
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1).ravel()[:count]


def initial_weights(spec: Spec, layers: Sequence[Layer]) -> NDArray[np.float32]:
    """All parameters in one vector: layer by layer, W in row-major order and then b."""
    total = sum(layer.parameters for layer in layers)
    standard = spec.parameterization == "standard"
    draws = 2 * uniforms(spec.seed, 0, total) - 1 if standard else normals(spec.seed, total)
    ends = np.cumsum([layer.parameters for layer in layers])
    for layer, part in zip(layers, np.split(draws, ends[:-1]), strict=True):
        if standard:
            part /= math.sqrt(layer.fan_in)
        else:
            part *= layer.scale
    return draws.astype(np.float32)


def epoch_order(spec: Spec, epoch: int) -> NDArray[np.uint32]:
    """The training examples that a zero-based epoch visits, in order."""
    n, seed = spec.train_size, spec.seed + ORDER_OFFSET
    if spec.sampler == "replacement":
        return (uniforms(seed, epoch * n, spec.examples_per_epoch) * n).astype(np.uint32)
    start = epoch * (n - 1) if spec.sampler == "reshuffle" else 0
    partners = (uniforms(seed, start, n - 1) * np.arange(n, 1, -1)).astype(np.int64).tolist()
    order = list(range(n))
    for i, j in zip(range(n - 1, 0, -1), partners, strict=True):
        order[i], order[j] = order[j], order[i]
    return np.array(order[: spec.examples_per_epoch], dtype=np.uint32)


def epoch_gates(spec: Spec, epoch: int) -> NDArray[np.bool_]:
    """[step, branch]: whether the branch is kept."""
    count = spec.steps_per_epoch * spec.branches
    draws = uniforms(spec.seed + GATE_OFFSET, epoch * count, count)
    return draws.reshape(spec.steps_per_epoch, spec.branches) >= np.array(spec.drop_rates(epoch))


def epoch_dropout_seeds(spec: Spec, epoch: int) -> NDArray[np.uint32]:
    steps = spec.steps_per_epoch
    return outputs(spec.seed + DROPOUT_OFFSET, epoch * steps, steps)


def kept_units(spec: Spec, step_seed: int, batch: int) -> NDArray[np.bool_]:
    """[example, unit] of one step, with the hidden layers' units side by side."""
    units = sum(spec.hidden)
    return uniforms(step_seed, 0, batch * units).reshape(batch, units) >= spec.unit_dropout
