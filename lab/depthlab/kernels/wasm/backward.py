"""The backward kernels. One pass over a tile gives the input's delta and updates the weights.

The weight gradient is never stored: it is added straight onto the momentum.
"""

from collections.abc import Iterator, Sequence

from depthlab.kernels.wasm import dense
from depthlab.kernels.wasm.forward import ZERO
from depthlab.kernels.wasm.layout import (
    BLOCK,
    GROUP,
    HALF_PANELS,
    PANEL_BYTES,
    PANEL_VECTORS,
    ROW_BYTES,
    VECTOR_BYTES,
    Layer,
)
from depthlab.kernels.wasm.wat import (
    Function,
    Value,
    const,
    load,
    minimum,
    op,
    select,
    shuffle,
    splat,
    vector,
)

# A thread's scratch memory: a group's masks by unit, [32 examples][unit] as u32, and then one
# vector of partial sums for each input that is not zero. Those are left at zero after use.
UNIT_MASK_BYTES = GROUP // 32 * ROW_BYTES
SCRATCH_BYTES = UNIT_MASK_BYTES + GROUP * BLOCK * VECTOR_BYTES


def backward(f: Function, descriptor: Value, block: Value, scratch: Value) -> None:
    """For one block of a layer's inputs: their deltas, and the update of their weights."""
    for layer, examples in Layer(descriptor).groups(f):
        units = f.let(minimum(layer.inputCount - block * BLOCK, BLOCK))
        with f.when(layer.kept):
            is_stem = op("i32.eqz", "i32", layer.inputDeltas)
            for dense_stem in f.either(
                is_stem & dense.is_dense(f, layer, examples, block, const(1))
            ):
                if dense_stem:
                    for panel in f.range(0, layer.output_panels):
                        _update_dense_tile(f, layer, examples, block, panel, units)
                    continue
                _mask_by_unit(f, f.let(layer.rows(layer.inputs, block)), examples, scratch)
                for panel in f.range(0, layer.output_panels):
                    for propagate in f.either(layer.inputDeltas):
                        _update_tile(f, layer, block, panel, units, scratch, propagate)
        with f.when(layer.inputDeltas):
            _finish_input_deltas(f, layer, examples, block, units, scratch)


def _update_tile(
    f: Function,
    layer: Layer,
    block: Value,
    panel: Value,
    units: Value,
    scratch: Value,
    propagate: bool,
) -> None:
    """Wherever inputs[example, unit] is not zero, with d = deltas[example, panel]:

    v[unit, panel] += inputs[example, unit] * d
    partial[unit, example] += W[unit, panel] . d     (only to propagate)
    """
    inputs = f.let(layer.rows(layer.inputs, block))
    deltas, tile = f.let(layer.panel(layer.deltas, panel)), f.let(layer.tile(block, panel))
    momentum, last = _group_roles(f, layer)
    # To hold both W and v in registers, a row is taken in two halves.
    parts = HALF_PANELS if propagate else (PANEL_VECTORS,)
    partial = f.let(scratch + UNIT_MASK_BYTES)
    for unit in f.range(0, units):
        row, first_partial = f.let(tile + unit * PANEL_BYTES), f.let(partial)
        for offsets in parts:
            f.set(partial, first_partial)
            weights = [f.let(load("v128", row, offset)) for offset in offsets if propagate]
            velocity = _decayed_momentum(f, layer, row, offsets, momentum)
            for at, delta_row in _active_rows(f, scratch, unit, inputs + unit * 4, deltas):
                value = f.let(vector("v128.load32_splat", at))
                total = f.let(load("v128", partial) if propagate else ZERO)
                for index, offset in enumerate(offsets):
                    delta = f.let(load("v128", delta_row, offset))
                    f.set(velocity[index], f.multiply_add(value, delta, velocity[index]))
                    if propagate:
                        f.set(total, f.multiply_add(weights[index], delta, total))
                if propagate:
                    f.store(partial, total)
                    f.set(partial, partial + VECTOR_BYTES)
            _descend(f, layer, row, offsets, velocity, last)


def _update_dense_tile(
    f: Function, layer: Layer, examples: Value, block: Value, panel: Value, units: Value
) -> None:
    """v[unit, panel] += inputs[example, unit] * deltas[example, panel], for every example."""
    inputs = f.let(layer.rows(layer.inputs, block))
    deltas, tile = f.let(layer.panel(layer.deltas, panel)), f.let(layer.tile(block, panel))
    momentum, last = _group_roles(f, layer)
    for unit in f.range(0, units, dense.ROWS):
        rows = [f.let(tile + (unit + index) * PANEL_BYTES) for index in range(dense.ROWS)]
        for offsets in HALF_PANELS:
            sums = [_decayed_momentum(f, layer, row, offsets, momentum) for row in rows]
            scalars, vectors = inputs + unit * 4, deltas + offsets[0]
            dense.accumulate(f, sums, scalars, 4, ROW_BYTES, vectors, ROW_BYTES, examples)
            for row, velocity in zip(rows, sums, strict=True):
                _descend(f, layer, row, offsets, velocity, last)


def _group_roles(f: Function, layer: Layer) -> tuple[Value, Value]:
    """The factor for v, which only the first group decays, and whether this is the last group."""
    momentum = f.let(select(layer.first, const(1, "f32"), layer.momentum))
    return momentum, f.let(layer.examples < layer.first + (GROUP + 1))


def update_biases(f: Function, descriptor: Value) -> None:
    layer = Layer(descriptor)
    for panel in f.range(0, layer.output_panels):
        biases = f.let(layer.biases + panel * PANEL_BYTES)
        velocity = _decayed_momentum(f, layer, biases, PANEL_VECTORS, layer.momentum)
        deltas = f.let(layer.panel(layer.deltas, panel))
        for row in f.range(deltas, deltas + layer.examples * ROW_BYTES, ROW_BYTES):
            for offset, total in zip(PANEL_VECTORS, velocity, strict=True):
                f.set(total, total + load("v128", row, offset))
        _descend(f, layer, biases, PANEL_VECTORS, velocity, move=const(1))


def _decayed_momentum(
    f: Function, layer: Layer, weights: Value, offsets: range, momentum: Value
) -> list[Value]:
    at, factor = f.let(weights + layer.toMomentum), f.let(splat(momentum))
    return [f.let(load("v128", at, offset) * factor) for offset in offsets]


def _descend(
    f: Function,
    layer: Layer,
    weights: Value,
    offsets: range,
    velocity: Sequence[Value],
    move: Value,
) -> None:
    """Store v, and if `move` is set, w = (w - lr * v) * decay."""
    at = f.let(weights + layer.toMomentum)
    for offset, v in zip(offsets, velocity, strict=True):
        f.store(at, v, offset)
    with f.when(move):
        minus_lr, decay = f.let(splat(layer.minusLr)), f.let(splat(layer.decay))
        for offset, v in zip(offsets, velocity, strict=True):
            moved = f.multiply_add(minus_lr, v, load("v128", weights, offset))
            f.store(weights, moved * decay, offset)


def _mask_by_unit(f: Function, inputs: Value, examples: Value, masks: Value) -> None:
    for first in f.range(0, GROUP, 32):
        for half in f.range(0, ROW_BYTES, PANEL_BYTES):
            words = [f.let(ZERO) for _ in PANEL_VECTORS]
            bit = f.let(splat(1))
            for example in f.range(first, minimum(first + 32, examples)):
                row = f.let(inputs + half + example * ROW_BYTES)
                for offset, word in zip(PANEL_VECTORS, words, strict=True):
                    f.set(word, word | (vector("f32x4.ne", load("v128", row, offset), ZERO) & bit))
                f.set(bit, vector("i32x4.add", bit, bit))
            for offset, word in zip(PANEL_VECTORS, words, strict=True):
                f.store(masks + half + (first >> 5) * ROW_BYTES, word, offset)


def _active_rows(f: Function, masks: Value, unit: Value, *tensors: Value) -> Iterator[list[Value]]:
    """For each example in which a unit is not zero, its row in each of `tensors`."""
    at = f.let(masks + unit * 4)
    low, high = (op(f"i64.load32_u offset={offset}", "i64", at) for offset in (0, ROW_BYTES))
    starts = [f.let(tensor) for tensor in tensors]
    for example in f.set_bits(low | (high << 32)):
        offset = f.let(example << 8)
        yield [f.let(start + offset) for start in starts]


def _finish_input_deltas(
    f: Function, layer: Layer, examples: Value, block: Value, units: Value, scratch: Value
) -> None:
    """inputDeltas = scale * (the sums + the bypass's share), where the input is not zero."""
    out = f.let(layer.rows(layer.inputDeltas, block))
    with f.when(layer.kept):
        partial = f.let(scratch + UNIT_MASK_BYTES)
        for unit in f.range(0, units):
            for (address,) in _active_rows(f, scratch, unit, out + unit * 4):
                sums = f.let(load("v128", partial))
                f.set(sums, sums + shuffle(sums, sums, 2, 3, 2, 3))
                f.set(sums, sums + shuffle(sums, sums, 1, 1, 3, 3))
                f.store(address, op("f32x4.extract_lane 0", "f32", sums))
                f.store(partial, ZERO)
                f.set(partial, partial + VECTOR_BYTES)
    has_bypass = f.let(select(block * BLOCK < layer.outputCount, layer.residual, const(0)))
    to_bypass = f.let((layer.deltas - layer.inputDeltas) & has_bypass)
    to_inputs = f.let(layer.inputs - layer.inputDeltas)
    kept, bypassed = f.let(splat(layer.kept)), f.let(splat(has_bypass))
    # Deltas are stored with the branch's gain, which the bypass does not have.
    per_gain = f.let(splat(op("f32.div", "f32", const(1, "f32"), layer.gain)))
    scale = f.let(splat(layer.inputDeltaScale))
    for at in f.range(out, out + examples * ROW_BYTES, PANEL_BYTES):
        for offset in PANEL_VECTORS:
            bypass = load("v128", at + to_bypass, offset) & bypassed
            total = f.multiply_add(bypass, per_gain, load("v128", at, offset) & kept)
            active = vector("f32x4.ne", load("v128", at + to_inputs, offset), ZERO)
            f.store(at, (total * scale) & active, offset)
