"""All that a training step changes, and the interface of a step."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from depthlab.spec import Spec
from depthlab.weights import ModelData, named_layers
from depthlab_trainer.examples import Tensors
from depthlab_trainer.model import Gain, Network, layer_views
from depthlab_trainer.steps.feed import Feed

Mask = tuple[bool, ...]  # per branch, whether it is kept
FLOAT32_MAX = torch.finfo(torch.float32).max


class LayerState(NamedTuple):
    weight: Tensor
    bias: Tensor
    weight_momentum: Tensor
    bias_momentum: Tensor
    parameters: Tensor  # W and b as one vector
    momentum: Tensor  # likewise
    lr: float


class State:
    def __init__(
        self, spec: Spec, data: ModelData, examples: Tensors, weights: NDArray[np.float32]
    ) -> None:
        self.spec, self.feed = spec, Feed(spec, examples)
        self.weights = torch.tensor(weights, device=examples.labels.device)
        self.momentum = torch.zeros_like(self.weights)
        stored = msgspec.structs.replace(data, standardization=None)  # already applied
        self.network = Network(spec, stored, self.weights)
        layers = list(named_layers(spec, data).values())
        views = layer_views(self.weights, layers), layer_views(self.momentum, layers)
        sizes = [layer.parameters for layer in layers]
        vectors = self.weights.split(sizes), self.momentum.split(sizes)
        self.layers = [
            LayerState(*w, *v, all_w, all_v, min(spec.lr * layer.rate, FLOAT32_MAX))
            for w, v, all_w, all_v, layer in zip(*views, *vectors, layers, strict=True)
        ]

    def gains(self, kept: Mask) -> list[Gain]:
        return [gain if keep else None for gain, keep in zip(self.feed.gains, kept, strict=True)]

    def tensors(self) -> list[Tensor]:
        return [self.weights, self.momentum, self.feed.step, self.feed.loss_sum]

    @contextmanager
    def restored(self) -> Iterator[None]:
        """Undo the steps that are taken inside."""
        saved = [tensor.clone() for tensor in self.tensors()]
        try:
            yield
        finally:
            for tensor, value in zip(self.tensors(), saved, strict=True):
                tensor.copy_(value)


class Step:
    """Trains on the feed's next batch. It never waits for the device, so it can be captured."""

    def __init__(self, state: State) -> None:
        self.state = state

    def prepare(self, kept: Mask, size: int) -> None:
        """Do any set-up that such a step needs, leaving the state as it was."""

    def __call__(self, kept: Mask, size: int) -> None:
        raise NotImplementedError

    def logits(self, features: Tensor) -> Tensor:
        """With every branch at gain 1."""
        with torch.no_grad():
            result: Tensor = self.state.network(features)
        return result
