"""How the CPU engine's tensors lie in memory.

Units come in blocks of 64, so that one i64 says which of them are not zero, and a block is two
panels of 32, so that eight vector registers hold a panel's row.

    activations, deltas   [block][example][64 units]           float32
    masks                 [block][example]                     i64, a bit per unit
    weights, momentum     [input block][output panel][64][32]  float32, in tiles of 8 KiB
    biases                [unit]                               float32

Padding is zero and stays zero. A layer's delta is the loss's derivative by W h + b.
"""

from collections.abc import Iterator

from depthlab.kernels.wasm.wat import Function, Type, Value, const, load, minimum

BLOCK = 64
GROUP = 64  # examples taken together: their rows fit the first-level cache, their mask an i64
PANEL = 32
VECTOR_BYTES = 16
PANEL_BYTES = 4 * PANEL
ROW_BYTES = 4 * BLOCK
TILE_BYTES = BLOCK * PANEL_BYTES
PANEL_VECTORS = range(0, PANEL_BYTES, VECTOR_BYTES)
HALF_PANELS = (PANEL_VECTORS[:4], PANEL_VECTORS[4:])

# A layer's descriptor: what the engine writes to memory, and kernels take as their argument.
FIELDS: dict[str, Type] = {
    "inputs": "i32",  # addresses
    "inputMasks": "i32",
    "inputDeltas": "i32",  # 0 in the stem
    "outputs": "i32",
    "outputMasks": "i32",  # 0 in the head, which has no activation
    "deltas": "i32",
    "weights": "i32",
    "biases": "i32",
    "toMomentum": "i32",  # bytes from a weight or bias to its momentum
    "inputCount": "i32",
    "outputCount": "i32",
    "capacity": "i32",  # examples that a block has room for
    "examples": "i32",
    "kept": "i32",  # all ones, or 0 for a dropped branch
    "residual": "i32",  # all ones, or 0
    "gain": "f32",  # 1 for a dropped branch, whose delta only passes through
    "outputScale": "f32",  # the activation's gain, over the share of units kept
    "inputDeltaScale": "f32",  # the layer before's outputScale times its gain
    "dropoutThreshold": "i32",  # a unit is kept if its draw is at least this
    "dropoutState": "i32",  # the generator's state at this layer's first unit
    "dropoutStride": "i32",  # from one example's state to the next one's
    "momentum": "f32",
    "minusLr": "f32",
    "decay": "f32",  # 1 - shrinkage
}


class Layer:
    """Reads a descriptor's fields. Rows and masks start at the example `first`."""

    def __init__(self, address: Value, first: Value | int = 0) -> None:
        self._address, self.first = address, const(first)

    def groups(self, f: Function) -> Iterator[tuple["Layer", Value]]:
        """A loop over the examples: the layer as each group sees it, and the group's size."""
        for first in f.range(0, self.examples, GROUP):
            yield type(self)(self._address, first), f.let(minimum(self.examples - first, GROUP))

    def __getattr__(self, field: str) -> Value:
        return load(FIELDS[field], self._address, 4 * list(FIELDS).index(field))

    @property
    def input_blocks(self) -> Value:
        return (self.inputCount + (BLOCK - 1)) >> 6

    @property
    def output_panels(self) -> Value:
        return (self.outputCount + (PANEL - 1)) >> 5

    def rows(self, tensor: Value, block: Value) -> Value:
        """Where a block of activations or deltas starts."""
        return tensor + (block * self.capacity + self.first) * ROW_BYTES

    def masks(self, tensor: Value, block: Value) -> Value:
        return tensor + (block * self.capacity + self.first) * 8

    def panel(self, tensor: Value, panel: Value) -> Value:
        return self.rows(tensor, panel >> 1) + (panel & 1) * PANEL_BYTES

    def tile(self, input_block: Value, output_panel: Value) -> Value:
        return self.weights + (input_block * self.output_panels + output_panel) * TILE_BYTES
