"""A dense layer's three matrix products, as the hand-written step uses them."""

from functools import cache

import torch
from torch import Tensor

from depthlab.spec import Spec
from depthlab_trainer.steps.state import LayerState

VECTOR = 16  # floats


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
        self._accumulate_gradients(layer, dz, x)
        layer.parameters.sub_(layer.momentum, alpha=layer.lr)
        self.shrink(layer)

    def shrink(self, layer: LayerState) -> None:
        if self.keep != 1:
            layer.parameters.mul_(self.keep)

    def _accumulate_gradients(self, layer: LayerState, dz: Tensor, x: Tensor) -> None:
        layer.weight_momentum.addmm_(dz.t(), x, beta=self.momentum)
        self._accumulate(dz.sum(0), layer.bias_momentum)

    def _accumulate(self, gradient: Tensor, v: Tensor) -> Tensor:
        return torch.add(gradient, v, alpha=self.momentum, out=v)


class ColumnProducts(Products):
    """Activations lie column by column. MKL is faster with the weights as the first factor.

    A narrow head goes the other way round, or its rounding would depend on the thread count.
    """

    def forward(self, layer: LayerState, x: Tensor) -> Tensor:
        if layer.bias.shape[0] < VECTOR:
            return super().forward(layer, x)
        return layer.weight.mm(x.t()).t().add_(layer.bias)

    def input_gradient(self, layer: LayerState, dz: Tensor) -> Tensor:
        return layer.weight.t().mm(dz.t()).t()

    def _accumulate_gradients(self, layer: LayerState, dz: Tensor, x: Tensor) -> None:
        examples, outputs = dz.shape
        if outputs < VECTOR:
            self._accumulate(x.t().mm(dz).t(), layer.weight_momentum)
            self._accumulate(dz.sum(0), layer.bias_momentum)
        else:
            layer.weight_momentum.addmm_(by_unit := dz.t(), x, beta=self.momentum)
            layer.bias_momentum.addmv_(by_unit, _ones(examples), beta=self.momentum)


class OneDnnProducts(Products):
    """With oneDNN, which uses AVX-512 on any CPU that has it. MKL keeps to AVX2 on AMD's."""

    TILE = 2**19  # weights whose gradient exists at one time: few enough to stay in the cache

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._linear = torch.ops.mkldnn._linear_pointwise.default

    def forward(self, layer: LayerState, x: Tensor) -> Tensor:
        if _suits_blas(x.shape[0], layer.weight.shape):
            return super().forward(layer, x)
        return self._product(x, layer.weight, layer.bias)

    def input_gradient(self, layer: LayerState, dz: Tensor) -> Tensor:
        if _suits_blas(dz.shape[0], layer.weight.shape):
            return super().input_gradient(layer, dz)
        return self._product(dz, layer.weight.t())

    def update(self, layer: LayerState, dz: Tensor, x: Tensor) -> None:
        if dz.shape[1] >= VECTOR and _suits_blas(x.shape[0], layer.weight.shape):
            super().update(layer, dz, x)
            return
        whole = dz.t(), layer.weight, layer.weight_momentum
        rows = max(1, self.TILE // x.shape[1])
        tiles = (
            zip(*(each.split(rows) for each in whole), strict=True)
            if rows < dz.shape[1]
            else [whole]
        )
        for dz_tile, w, v in tiles:
            w.sub_(self._accumulate(self._product(dz_tile, x.t()), v), alpha=layer.lr)
        layer.bias.sub_(self._accumulate(dz.sum(0), layer.bias_momentum), alpha=layer.lr)
        self.shrink(layer)

    def _product(self, a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
        """a @ b.T + bias"""
        result: Tensor = self._linear(a, b, bias, "none", [], "")
        return result


@cache
def _ones(count: int) -> Tensor:
    return torch.ones(count, dtype=torch.float32, device="cpu")


@cache
def _suits_blas(batch: int, shape: tuple[int, ...]) -> bool:
    """A BLAS call starts sooner. But at ragged sizes its rounding depends on the thread count."""
    outputs, inputs = shape
    ragged = batch % VECTOR or inputs % VECTOR or (outputs > VECTOR and outputs % VECTOR)
    return batch * outputs * inputs < 2_000_000 and not ragged
