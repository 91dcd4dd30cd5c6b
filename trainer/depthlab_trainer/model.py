"""The networks as plain modules: what is evaluated, what `load` returns, and the eager path."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from depthlab.errors import LabError
from depthlab.network import Layer, activation_gain
from depthlab.spec import Spec
from depthlab.weights import ModelData, named_layers

Gain = Tensor | float | None  # None leaves the branch out


def layer_views(vector: Tensor, layers: Sequence[Layer]) -> list[tuple[Tensor, Tensor]]:
    """Each layer's (W, b) within a vector that is laid out as in `streams.initial_weights`."""
    parts = zip(vector.split([layer.parameters for layer in layers]), layers, strict=True)
    return [
        (part[: -layer.shape[0]].view(layer.shape), part[-layer.shape[0] :])
        for part, layer in parts
    ]


def _module(weight: Tensor, bias: Tensor) -> nn.Linear | nn.Conv2d:
    outputs, inputs = weight.shape[:2]
    # On the meta device nothing is allocated, and no number is drawn from the user's generator.
    module = (
        nn.Linear(inputs, outputs, device="meta")
        if weight.dim() == 2
        else nn.Conv2d(inputs, outputs, weight.shape[-1], padding=1, device="meta")
    )
    module.weight, module.bias = nn.Parameter(weight), nn.Parameter(bias)
    return module


def _without_ones(shape: Sequence[int]) -> list[int]:
    return [size for size in shape if size != 1]


class Network(nn.Module):
    """Maps examples, with the values that the user's files held, to logits.

    Images are pixels from 0 to 255, as [example, height, width, channels] or flattened.
    The parameters share their memory with `weights`.
    """

    mean: Tensor | None
    scale: Tensor | None

    def __init__(self, spec: Spec, data: ModelData, weights: Tensor) -> None:
        super().__init__()
        self.spec, self.shape, self.classes = spec, data.shape, data.classes
        self.divisor = 255 if data.dtype == "uint8" and not spec.raw_pixels else 1
        views = layer_views(weights, list(named_layers(spec, data).values()))
        stem, *branches, head = (_module(*view) for view in views)
        self.stem, self.branches, self.head = stem, nn.ModuleList(branches), head
        for name in ("mean", "scale"):
            values = getattr(data.standardization, name, None)
            buffer = None if values is None else torch.tensor(values, dtype=torch.float64)
            self.register_buffer(name, buffer, persistent=False)

    def inputs(self, features: Tensor) -> Tensor:
        # Channels first has the right number of values, and would give wrong answers silently.
        if features.dim() != 2 and _without_ones(features.shape[1:]) != _without_ones(self.shape):
            raise LabError(f"expected a batch of {self.shape} examples, not {list(features.shape)}")
        x = features.flatten(1)
        if self.mean is not None and self.scale is not None:
            x = (x - self.mean) / self.scale
        x = x.to(self.head.weight.dtype, copy=self.divisor != 1)
        return x if self.divisor == 1 else x.div_(self.divisor)

    def forward(
        self,
        features: Tensor,
        gains: Sequence[Gain] | None = None,
        units: Sequence[Tensor] | None = None,
    ) -> Tensor:
        """`gains` has one entry per branch. `units` multiply the hidden layers, as in dropout."""
        x = self.inputs(features)
        h = self._convolve(x) if self.spec.architecture == "cnn" else self._hidden(x, gains, units)
        logits: Tensor = self.head(h)
        return logits.relu() if self.spec.head_relu else logits

    def _activate(self, z: Tensor) -> Tensor:
        gain = activation_gain(self.spec)
        return z.relu() if gain == 1 else z.relu() * gain

    def _hidden(
        self, x: Tensor, gains: Sequence[Gain] | None, units: Sequence[Tensor] | None
    ) -> Tensor:
        if gains is None:
            gains = [1.0] * len(self.branches)
        h = self._activate(self.stem(x))
        for index, (branch, gain) in enumerate(zip(self.branches, gains, strict=True)):
            h = h * units[index] if units else h
            bypass = h[:, : self.spec.hidden[index + 1]]
            if not self.spec.residual:
                z = branch(h)
            elif gain is None:
                z = bypass
            elif isinstance(gain, Tensor):
                z = torch.addcmul(bypass, branch(h), gain)
            else:
                z = torch.add(bypass, branch(h), alpha=gain)
            h = self._activate(z)
        return h * units[-1] if units else h

    def _convolve(self, x: Tensor) -> Tensor:
        h: Tensor = x.unflatten(1, self.shape).permute(0, 3, 1, 2)
        for index, convolution in enumerate([self.stem, *self.branches]):
            h = self._activate(convolution(h))
            if index in (1, 2):
                h = functional.avg_pool2d(h, 2)
        return h.mean((2, 3))


def mean_loss(spec: Spec, logits: Tensor, labels: Tensor) -> Tensor:
    if spec.loss == "cross-entropy":
        return functional.cross_entropy(logits, labels)
    return functional.mse_loss(logits, torch.zeros_like(logits).scatter_(1, labels[:, None], 1.0))
