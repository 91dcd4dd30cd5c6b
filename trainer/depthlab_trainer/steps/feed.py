"""What a step reads, in device buffers whose addresses never change.

A CUDA graph freezes every host value that it was captured with. So whatever differs from step to
step (the examples, the gains, the dropout seed) is looked up on the device, by a device counter.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from depthlab import streams
from depthlab.spec import Spec
from depthlab_trainer.examples import Tensors


class Batch(NamedTuple):
    features: Tensor
    labels: Tensor
    units: Sequence[Tensor] | None  # per hidden layer: 0 where dropped, else 1 / (1 - q)


class Feed:
    def __init__(self, spec: Spec, examples: Tensors) -> None:
        self.spec, self.examples = spec, examples
        device, steps = examples.labels.device, spec.steps_per_epoch
        self.step = torch.zeros(1, dtype=torch.int64, device=device)
        self.loss_sum = torch.zeros((), dtype=torch.float64, device=device)  # over examples
        self.order = torch.zeros(steps, spec.batch_size, dtype=torch.int64, device=device)
        self.seeds = torch.zeros(steps, dtype=torch.int32, device=device)
        self._gains = torch.ones(spec.branches, dtype=torch.float32, device=device)
        # Where nothing is ever dropped, the gain is a constant that costs no multiplication.
        self.gains: list[Tensor | float] = [*self._gains] if any(spec.drop) else []
        self.gains = self.gains or [1.0] * spec.branches
        draws = spec.batch_size * sum(spec.hidden) if spec.unit_dropout else 0
        increments = np.arange(1, draws + 1, dtype=np.uint32) * np.uint32(streams.INCREMENT)
        self._increments = torch.from_numpy(increments.view(np.int32)).to(device)

    def start(self, epoch: int, order: NDArray[Any], dropout_seeds: NDArray[np.uint32]) -> None:
        """Load the steps of a zero-based epoch."""
        self.order.view(-1)[: len(order)].copy_(torch.from_numpy(order.astype(np.int64)))
        self.seeds[: len(dropout_seeds)].copy_(torch.from_numpy(dropout_seeds.view(np.int32)))
        self._gains.copy_(torch.tensor([1 / (1 - p) for p in self.spec.drop_rates(epoch)]))
        self.step.zero_()
        self.loss_sum.zero_()

    def batch(self, size: int) -> Batch:
        rows = self.order.index_select(0, self.step)[0, :size]
        features = self.examples.features.index_select(0, rows)
        units = self._units(size) if self.spec.unit_dropout else None
        return Batch(features, self.examples.labels.index_select(0, rows), units)

    def advance(self, mean_loss: Tensor, size: int) -> None:
        self.loss_sum.add_(mean_loss, alpha=size)
        self.step.add_(1)

    def _units(self, size: int) -> Sequence[Tensor]:
        q, hidden = self.spec.unit_dropout, self.spec.hidden
        states = self._increments[: size * sum(hidden)] + self.seeds.index_select(0, self.step)
        kept = at_least(mulberry32_(states), q).view(size, -1)
        return kept.float().mul_(1 / (1 - q)).split_with_sizes(hidden, dim=1)


def mulberry32_(t: Tensor) -> Tensor:
    """The generator's outputs for these states. int32 stands in for uint32: both wrap alike."""

    def fold(t: Tensor, bits: int) -> Tensor:
        # The mask turns the signed shift into an unsigned one.
        return (t >> bits).bitwise_and_(2 ** (32 - bits) - 1).bitwise_xor_(t)

    t = fold(t, 15).mul_(t.bitwise_or_(1))
    t ^= fold(t, 7).mul_(t | 61).add_(t)
    return fold(t, 14)


def at_least(outputs: Tensor, fraction: float) -> Tensor:
    """Whether output / 2^32 >= fraction > 0. Flipping the sign bit orders int32 as uint32."""
    return (outputs ^ -(2**31)) > math.ceil(fraction * 2**32) - 1 - 2**31
