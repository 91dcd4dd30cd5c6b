"""Products for inputs with few zeros, such as photographs.

Skipping zeros loads a vector for each multiply-add. Taking two rows at once halves the loads, and
adds the same terms in the same order.
"""

from collections.abc import Sequence

from depthlab.kernels.wasm.layout import BLOCK, HALF_PANELS, Layer
from depthlab.kernels.wasm.wat import Function, Value, const, load, op, vector

ROWS = 2
NONZERO_PER_BLOCK = BLOCK * 13 // 16  # about where the two ways take equally long


def is_dense(f: Function, layer: Layer, examples: Value, first: Value, blocks: Value) -> Value:
    """Whether these blocks of a group's inputs should take the dense way."""
    count = f.let(0)
    for block in f.range(first, first + blocks):
        masks = f.let(layer.masks(layer.inputMasks, block))
        for at in f.range(masks, masks + examples * 8, 8):
            ones = op("i64.popcnt", "i64", load("i64", at))
            f.set(count, count + op("i32.wrap_i64", "i32", ones))
    in_pairs = op("i32.eqz", "i32", examples & 1)
    return f.let((examples * blocks * NONZERO_PER_BLOCK < count) & in_pairs)


def accumulate(
    f: Function,
    sums: Sequence[Sequence[Value]],
    scalars: Value,
    row_stride: int,
    scalar_stride: int,
    vectors: Value,
    vector_stride: int,
    terms: Value | int,
) -> None:
    """sums[row] += scalars[row, term] * vectors[term], for half a panel. Strides are in bytes."""
    scalar = f.let(scalars)
    for at in f.range(vectors, vectors + const(terms) * vector_stride, vector_stride):
        loaded = [f.let(load("v128", at, offset)) for offset in HALF_PANELS[0]]
        for row, totals in enumerate(sums):
            value = f.let(vector(f"v128.load32_splat offset={row * row_stride}", scalar))
            for total, factor in zip(totals, loaded, strict=True):
                f.set(total, f.multiply_add(value, factor, total))
        f.set(scalar, scalar + scalar_stride)
