"""Gradient, momentum, update and shrinkage in one pass over a layer's weights.

A program owns one [TILE_OUT, TILE_IN] tile of W and v, which it reads once and writes once. The
tile's gradient, dz.T @ x, lives only in registers. All matrices are row-major and contiguous.
"""

import triton
import triton.language as tl
from torch import Tensor

from depthlab.spec import Spec
from depthlab_trainer.steps.products import Products
from depthlab_trainer.steps.state import LayerState

TILES = {"TILE_OUT": 64, "TILE_IN": 64, "TILE_BATCH": 32}


@triton.jit
def descend(weights, velocity, at, inside, gradient, momentum, lr, keep):  # type: ignore[no-untyped-def]
    v = momentum * tl.load(velocity + at, mask=inside) + gradient
    w = (tl.load(weights + at, mask=inside) - lr * v) * keep
    tl.store(velocity + at, v, mask=inside)
    tl.store(weights + at, w, mask=inside)


@triton.jit
def update_layer(  # type: ignore[no-untyped-def]
    weight, bias, weight_momentum, bias_momentum, dz, x, momentum, lr, keep,
    # As constants, the sizes tell the compiler how rows are aligned, so it can widen its loads.
    BATCH: tl.constexpr, OUT: tl.constexpr, IN: tl.constexpr, PRECISION: tl.constexpr,
    TILE_OUT: tl.constexpr, TILE_IN: tl.constexpr, TILE_BATCH: tl.constexpr,
):  # fmt: skip
    columns = tl.program_id(0) * TILE_IN + tl.arange(0, TILE_IN)
    rows = tl.program_id(1) * TILE_OUT + tl.arange(0, TILE_OUT)
    gradient = tl.zeros((TILE_OUT, TILE_IN), tl.float32)
    bias_gradient = tl.zeros((TILE_OUT,), tl.float32)
    for first in range(0, BATCH, TILE_BATCH):
        examples = first + tl.arange(0, TILE_BATCH)
        dz_inside = (rows[:, None] < OUT) & (examples[None, :] < BATCH)
        x_inside = (examples[:, None] < BATCH) & (columns[None, :] < IN)
        dz_tile = tl.load(dz + examples[None, :] * OUT + rows[:, None], mask=dz_inside, other=0.0)
        x_tile = tl.load(x + examples[:, None] * IN + columns[None, :], mask=x_inside, other=0.0)
        gradient = tl.dot(dz_tile, x_tile, gradient, input_precision=PRECISION)
        bias_gradient += tl.sum(dz_tile, axis=1)
    at = rows[:, None] * IN + columns[None, :]
    inside = (rows[:, None] < OUT) & (columns[None, :] < IN)
    descend(weight, weight_momentum, at, inside, gradient, momentum, lr, keep)
    if tl.program_id(0) == 0:
        descend(bias, bias_momentum, rows, rows < OUT, bias_gradient, momentum, lr, keep)


class TritonProducts(Products):
    def __init__(self, spec: Spec, tf32: bool) -> None:
        super().__init__(spec)
        self.precision = "tf32" if tf32 else "ieee"

    def update(self, layer: LayerState, dz: Tensor, x: Tensor) -> None:
        outputs, inputs = layer.weight.shape
        grid = triton.cdiv(inputs, TILES["TILE_IN"]), triton.cdiv(outputs, TILES["TILE_OUT"])
        update_layer[grid](
            layer.weight, layer.bias, layer.weight_momentum, layer.bias_momentum,
            dz.contiguous(), x.contiguous(), float(self.momentum), layer.lr, float(self.keep),
            BATCH=len(x), OUT=outputs, IN=inputs, PRECISION=self.precision, **TILES,
        )  # fmt: skip
