"""A dense layer's three matrix products, as the hand-written step uses them."""

import torch
from torch import Tensor

from depthlab.spec import Spec
from depthlab_trainer.steps.state import LayerState


class Products:
    """With the device's BLAS. The weight gradient is summed straight into the momentum."""

    def __init__(self, spec: Spec) -> None:
        self.momentum, self.keep = spec.momentum, 1 - spec.shrinkage

    def forward(self, layer: LayerState, x: Tensor) -> Tensor:
        return torch.nn.functional.linear(x, layer.weight, layer.bias)

    def input_gradient(self, layer: LayerState, dz: Tensor) -> Tensor:
        return dz.mm(layer.weight)

    def update(self, layer: LayerState, dz: Tensor, x: Tensor) -> None:
        """Gradient, momentum, step and shrinkage."""
        self.update_weight(layer, dz, x)
        torch.add(dz.sum(0), layer.bias_momentum, alpha=self.momentum, out=layer.bias_momentum)
        layer.bias.sub_(layer.bias_momentum, alpha=layer.lr)
        self.shrink(layer)

    def update_weight(self, layer: LayerState, dz: Tensor, x: Tensor) -> None:
        layer.weight_momentum.addmm_(dz.T, x, beta=self.momentum)
        layer.weight.sub_(layer.weight_momentum, alpha=layer.lr)

    def shrink(self, layer: LayerState) -> None:
        if self.keep != 1:
            layer.weight.mul_(self.keep)
            layer.bias.mul_(self.keep)


class OneDnnProducts(Products):
    """With oneDNN, which uses AVX-512 on every CPU that has it, where MKL does so only on Intel's.

    A call costs more to start, so small products stay with the BLAS.
    """

    LEAST_MULTIPLY_ADDS = 2_000_000
    TILE = 2**19  # weights whose gradient exists at one time: few enough to stay in the cache

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._linear = torch.ops.mkldnn._linear_pointwise.default

    def forward(self, layer: LayerState, x: Tensor) -> Tensor:
        if self._is_small(layer, x):
            return super().forward(layer, x)
        return self._product(x, layer.weight, layer.bias)

    def input_gradient(self, layer: LayerState, dz: Tensor) -> Tensor:
        if self._is_small(layer, dz):
            return super().input_gradient(layer, dz)
        return self._product(dz, layer.weight.T)

    def update_weight(self, layer: LayerState, dz: Tensor, x: Tensor) -> None:
        if self._is_small(layer, x):
            return super().update_weight(layer, dz, x)
        rows = max(1, self.TILE // x.shape[1])
        tiles = (each.split(rows) for each in (dz.T, layer.weight, layer.weight_momentum))
        for dz_tile, w, v in zip(*tiles, strict=True):
            torch.add(self._product(dz_tile, x.T), v, alpha=self.momentum, out=v)
            w.sub_(v, alpha=layer.lr)
        return None

    def _is_small(self, layer: LayerState, batch: Tensor) -> bool:
        return layer.weight.numel() * batch.shape[0] < self.LEAST_MULTIPLY_ADDS

    def _product(self, a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
        """a @ b.T + bias"""
        result: Tensor = self._linear(a, b, bias, "none", [], "")
        return result
