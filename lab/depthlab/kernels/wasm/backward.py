"""The backward kernels. One pass over a tile gives the input's delta and updates the weights.

The weight gradient is never stored: it is added straight onto the momentum.
"""

from collections.abc import Iterator, Sequence

from depthlab.kernels.wasm.forward import ZERO, add_scaled
from depthlab.kernels.wasm.layout import (
    BLOCK,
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
from depthlab.spec import MAX_BATCH

# A thread's scratch memory: a block's masks by unit, [32 examples][unit] as u32, and then one
# vector of partial sums for each input that is not zero. Those are left at zero after use.
UNIT_MASK_BYTES = MAX_BATCH // 32 * ROW_BYTES


def backward(f: Function, descriptor: Value, block: Value, scratch: Value) -> None:
    """For one block of a layer's inputs: their deltas, and the update of their weights."""
    layer = Layer(descriptor)
    inputs = f.let(layer.rows(layer.inputs, block))
    units = f.let(minimum(layer.inputCount - block * BLOCK, BLOCK))
    examples = f.let(layer.examples)
    with f.when(layer.kept):
        _mask_by_unit(f, inputs, examples, scratch)
        for panel in f.range(0, layer.output_panels):
            deltas = f.let(layer.panel(layer.deltas, panel))
            tile = f.let(layer.tile(block, panel))
            with f.when(layer.inputDeltas):
                _propagate(f, tile, deltas, units, examples, scratch)
            update = _Update(f, layer)
            for unit in f.range(0, units):
                weights = f.let(tile + unit * PANEL_BYTES)
                velocity = update.decayed_momentum(weights)
                for row in _active_rows(f, scratch, unit, examples, inputs + unit * 4, deltas):
                    value = f.let(vector("v128.load32_splat", row[0]))
                    add_scaled(f, velocity, value, row[1])
                update.apply(weights, velocity)
    with f.when(layer.inputDeltas):
        _finish_input_deltas(f, layer, block, units, scratch)


def update_biases(f: Function, descriptor: Value) -> None:
    layer = Layer(descriptor)
    update = _Update(f, layer)
    for panel in f.range(0, layer.output_panels):
        biases = f.let(layer.biases + panel * PANEL_BYTES)
        velocity = update.decayed_momentum(biases)
        deltas = f.let(layer.panel(layer.deltas, panel))
        for row in f.range(deltas, deltas + layer.examples * ROW_BYTES, ROW_BYTES):
            for offset, total in zip(PANEL_VECTORS, velocity, strict=True):
                f.set(total, total + load("v128", row, offset))
        update.apply(biases, velocity)


class _Update:
    """v = momentum * v + gradient; w = (w - lr * v) * decay, on one panel's row."""

    def __init__(self, f: Function, layer: Layer) -> None:
        self._f = f
        self._to_momentum = f.let(layer.toMomentum)
        self._momentum = f.let(splat(layer.momentum))
        self._minus_lr = f.let(splat(op("f32.neg", "f32", layer.lr)))
        self._decay = f.let(splat(layer.decay))

    def decayed_momentum(self, weights: Value) -> list[Value]:
        at = self._f.let(weights + self._to_momentum)
        return [self._f.let(load("v128", at, offset) * self._momentum) for offset in PANEL_VECTORS]

    def apply(self, weights: Value, velocity: Sequence[Value]) -> None:
        f = self._f
        at = f.let(weights + self._to_momentum)
        for offset, v in zip(PANEL_VECTORS, velocity, strict=True):
            f.store(at, v, offset)
            moved = f.multiply_add(self._minus_lr, v, load("v128", weights, offset))
            f.store(weights, moved * self._decay, offset)


def _mask_by_unit(f: Function, inputs: Value, examples: Value, masks: Value) -> None:
    whole_words = f.let((examples + 63) & -64)
    for first in f.range(0, whole_words, 32):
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


def _active_rows(
    f: Function, masks: Value, unit: Value, examples: Value, *tensors: Value
) -> Iterator[list[Value]]:
    """For each example in which a unit is not zero, its row in each of `tensors`."""
    for first in f.range(0, examples, 64):
        at = f.let(masks + (first << 3) + unit * 4)
        low, high = (op(f"i64.load32_u offset={offset}", "i64", at) for offset in (0, ROW_BYTES))
        starts = [f.let(tensor + first * ROW_BYTES) for tensor in tensors]
        for example in f.set_bits(low | (high << 32)):
            offset = f.let(example << 8)
            yield [start + offset for start in starts]


def _propagate(
    f: Function, tile: Value, deltas: Value, units: Value, examples: Value, scratch: Value
) -> None:
    """partial[unit, example] += W[unit, panel] . deltas[example, panel], where the unit is on."""
    partial = f.let(scratch + UNIT_MASK_BYTES)
    for unit in f.range(0, units):
        at = f.let(tile + unit * PANEL_BYTES)
        weights = [f.let(load("v128", at, offset)) for offset in PANEL_VECTORS]
        for (address,) in _active_rows(f, scratch, unit, examples, deltas):
            row = f.let(address)
            terms = [(w, load("v128", row, o)) for w, o in zip(weights, PANEL_VECTORS, strict=True)]
            # Two chains, each half as long as one.
            chains = [load("v128", partial), terms[0][0] * terms[0][1]]
            for index, term in enumerate(terms[1:]):
                chains[index % 2] = f.let(f.multiply_add(*term, chains[index % 2]))
            f.store(partial, chains[0] + chains[1])
            f.set(partial, partial + VECTOR_BYTES)


def _finish_input_deltas(
    f: Function, layer: Layer, block: Value, units: Value, scratch: Value
) -> None:
    """inputDeltas = scale * (the sums + the bypass's share), where the input is not zero."""
    out = f.let(layer.rows(layer.inputDeltas, block))
    examples = f.let(layer.examples)
    with f.when(layer.kept):
        partial = f.let(scratch + UNIT_MASK_BYTES)
        for unit in f.range(0, units):
            for (address,) in _active_rows(f, scratch, unit, examples, out + unit * 4):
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
