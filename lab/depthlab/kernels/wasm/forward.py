"""The forward kernels. Only inputs that are not zero are multiplied."""

from collections.abc import Sequence

from depthlab.kernels.wasm import dense
from depthlab.kernels.wasm.layout import (
    BLOCK,
    HALF_PANELS,
    PANEL_BYTES,
    PANEL_VECTORS,
    ROW_BYTES,
    TILE_BYTES,
    VECTOR_BYTES,
    Layer,
)
from depthlab.kernels.wasm.wat import (
    Function,
    Value,
    const,
    lanes,
    load,
    minimum,
    op,
    select,
    splat,
    vector,
)
from depthlab.streams import INCREMENT

# The tiles that one sweep over the examples uses must stay in a 32 KiB first-level cache.
TILES_PER_SWEEP = 2
ZERO = const(0, "v128")


def gather_bytes(f: Function, stem: Value, source: Value, scale: Value) -> None:
    """Staged rows of bytes, each padded to whole blocks, become the stem's inputs."""
    _gather(f, Layer(stem), source, scale, value_bytes=1)


def gather_floats(f: Function, stem: Value, source: Value, scale: Value) -> None:
    _gather(f, Layer(stem), source, scale, value_bytes=4)


def _gather(f: Function, stem: Layer, source: Value, scale_at: Value, value_bytes: int) -> None:
    scale = f.let(splat(load("f32", scale_at)))
    staged_row = f.let(stem.input_blocks * (BLOCK * value_bytes))
    for block in f.range(0, stem.input_blocks):
        row, mask = f.let(stem.rows(stem.inputs, block)), f.let(stem.masks(stem.inputMasks, block))
        staged = f.let(source + block * (BLOCK * value_bytes))
        for _ in f.range(0, stem.examples):
            for part in range(4):
                if value_bytes == 1:
                    pixels = f.let(load("v128", staged, 16 * part))
                    values = [value * scale for value in _widen(pixels)]
                    bits = op("i8x16.bitmask", "i32", vector("i8x16.ne", pixels, ZERO))
                else:
                    values = [f.let(load("v128", staged, 64 * part + 16 * i)) for i in range(4)]
                    bits = _nonzero_bits(values)
                for i, value in enumerate(values):
                    f.store(row, value, 64 * part + 16 * i)
                f.store(mask, bits, 2 * part, bits="16")
            f.set(row, row + ROW_BYTES)
            f.set(mask, mask + 8)
            f.set(staged, staged + staged_row)


def _widen(pixels: Value) -> list[Value]:
    halves = [vector(f"i16x8.extend_{half}_i8x16_u", pixels) for half in ("low", "high")]
    words = [vector(f"i32x4.extend_{half}_i16x8_u", h) for h in halves for half in ("low", "high")]
    return [vector("f32x4.convert_i32x4_s", word) for word in words]


def _nonzero_bits(values: Sequence[Value]) -> Value:
    """Sixteen bits for four vectors. A NaN counts as not zero."""
    a, b, c, d = (vector("f32x4.ne", value, ZERO) for value in values)
    low, high = vector("i16x8.narrow_i32x4_s", a, b), vector("i16x8.narrow_i32x4_s", c, d)
    return op("i8x16.bitmask", "i32", vector("i8x16.narrow_i16x8_s", low, high))


def forward(f: Function, descriptor: Value, block: Value) -> None:
    """One block of a layer's outputs, for all examples."""
    for layer, examples in Layer(descriptor).groups(f):
        first_panel = f.let(block * 2)
        end_panel = f.let(minimum(first_panel + 2, layer.output_panels))
        with f.when(layer.kept):
            for first in f.range(0, layer.input_blocks, TILES_PER_SWEEP):
                blocks = f.let(minimum(layer.input_blocks - first, TILES_PER_SWEEP))
                for few_zeros in f.either(dense.is_dense(f, layer, examples, first, blocks)):
                    for panel in f.range(first_panel, end_panel):
                        _sweep(f, layer, examples, first, blocks, panel, few_zeros)
        with f.when(layer.outputMasks):
            _activate(f, layer, examples, block, f.let((end_panel - first_panel) * PANEL_BYTES))


def _sweep(
    f: Function,
    layer: Layer,
    examples: Value,
    first_block: Value,
    blocks: Value,
    panel: Value,
    few_zeros: bool,
) -> None:
    """outputs[example, panel] += inputs[example, unit] * W[unit, panel], over a few blocks."""
    rows, parts = (dense.ROWS, HALF_PANELS) if few_zeros else (1, (PANEL_VECTORS,))
    out = f.let(layer.panel(layer.outputs, panel))
    # The first sweep starts every example from the bias.
    start = f.let(select(first_block, out, layer.biases + panel * PANEL_BYTES))
    start_step = f.let(select(first_block, const(ROW_BYTES), const(0)))
    first_tile = f.let(layer.tile(first_block, panel))
    first_row = f.let(layer.rows(layer.inputs, first_block))
    first_mask = f.let(layer.masks(layer.inputMasks, first_block))
    # WebAssembly has no prefetch, so each example reads a row of the next sweep's tiles.
    to_next_blocks = layer.output_panels * (TILES_PER_SWEEP * TILE_BYTES) - TILE_BYTES
    more_blocks = first_block + TILES_PER_SWEEP < layer.input_blocks
    ahead = f.let(
        select(panel & 1, select(more_blocks, to_next_blocks, const(0)), const(TILE_BYTES))
    )
    touched = f.let(0)
    for example in f.range(0, examples, rows):
        for part, offsets in enumerate(parts):
            starts = [start, start + start_step][:rows]
            sums = [[f.let(load("v128", at, offset)) for offset in offsets] for at in starts]
            tile = f.let(first_tile)
            row, mask = f.let(first_row + example * ROW_BYTES), f.let(first_mask + example * 8)
            for _ in f.range(0, blocks):
                early = f.let(tile + ahead + (example + part) * PANEL_BYTES)
                f.set(touched, touched | load("i32", early) | load("i32", early, 64))
                if few_zeros:
                    weights = tile + offsets[0]
                    dense.accumulate(f, sums, row, ROW_BYTES, 4, weights, PANEL_BYTES, BLOCK)
                else:
                    _accumulate_nonzero(f, sums[0], row, load("i64", mask), tile)
                f.set(tile, tile + layer.output_panels * TILE_BYTES)
                f.set(row, row + layer.capacity * ROW_BYTES)
                f.set(mask, mask + layer.capacity * 8)
            for index, totals in enumerate(sums):
                for offset, total in zip(offsets, totals, strict=True):
                    f.store(out, total, index * ROW_BYTES + offset)
        f.set(out, out + rows * ROW_BYTES)
        f.set(start, start + start_step * rows)
    f.store(const(0), touched)  # into unused memory, so that the compiler keeps those reads


def _accumulate_nonzero(
    f: Function, sums: Sequence[Value], row: Value, mask: Value, tile: Value
) -> None:
    for unit in f.set_bits(mask):
        value = f.let(vector("v128.load32_splat", row + (unit << 2)))
        weights = f.let(tile + (unit << 7))
        for offset, total in zip(PANEL_VECTORS, sums, strict=True):
            f.set(total, f.multiply_add(value, load("v128", weights, offset), total))


def _activate(f: Function, layer: Layer, examples: Value, block: Value, row_bytes: Value) -> None:
    """outputs = scale * dropout(relu(bypass + gain * outputs)), and their masks."""
    gain, scale = f.let(splat(layer.gain)), f.let(splat(layer.outputScale))
    kept, residual = f.let(splat(layer.kept)), f.let(splat(layer.residual))
    outputs = f.let(layer.rows(layer.outputs, block))
    to_bypass = f.let((layer.inputs - layer.outputs) & layer.residual)
    for at in f.range(0, row_bytes, 4 * VECTOR_BYTES):
        first_unit = f.let(block * BLOCK + (at >> 2))
        # The bypass is wider than the outputs, and must not spill into their padding.
        units_left = splat(layer.outputCount - first_unit)
        bypassed = [
            f.let(vector("i32x4.gt_s", units_left, lanes(*range(4 * i, 4 * i + 4))) & residual)
            for i in range(4)
        ]
        row = f.let(outputs + at)
        mask = f.let(layer.masks(layer.outputMasks, block) + (at >> 5))
        for example in f.range(layer.first, layer.first + examples):
            values = []
            for i in range(4):
                branch = load("v128", row, 16 * i) & kept
                bypass = load("v128", row + to_bypass, 16 * i) & bypassed[i]
                # pmax, with the operands in this order, lets a NaN through.
                total = vector("f32x4.pmax", f.multiply_add(gain, branch, bypass), ZERO)
                values.append(f.let(total * scale))
            with f.when(layer.dropoutThreshold):
                state = layer.dropoutState + example * layer.dropoutStride + first_unit * INCREMENT
                _drop_units(f, values, f.let(splat(state)), f.let(splat(layer.dropoutThreshold)))
            for i, value in enumerate(values):
                f.store(row, value, 16 * i)
            f.store(mask, _nonzero_bits(values), bits="16")
            f.set(row, row + ROW_BYTES)
            f.set(mask, mask + 8)


def _drop_units(f: Function, values: Sequence[Value], state: Value, threshold: Value) -> None:
    def folded(t: Value, shift: int) -> Value:
        return t ^ vector("i32x4.shr_u", t, const(shift))

    for i, value in enumerate(values):
        steps = lanes(*(unit * INCREMENT % 2**32 for unit in range(4 * i, 4 * i + 4)))
        t = f.let(vector("i32x4.add", state, steps))  # mulberry32, four draws at a time
        f.set(t, vector("i32x4.mul", folded(t, 15), t | splat(1)))
        f.set(t, t ^ vector("i32x4.add", t, vector("i32x4.mul", folded(t, 7), t | splat(61))))
        f.set(value, value & vector("i32x4.ge_u", folded(t, 14), threshold))
