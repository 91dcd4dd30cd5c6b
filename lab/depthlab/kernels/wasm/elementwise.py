"""Kernels over a plain range of floats."""

from depthlab.kernels.wasm.layout import PANEL_BYTES, PANEL_VECTORS, Layer
from depthlab.kernels.wasm.wat import Function, Value, const, load, splat, vector

# Far below anything that matters, and far enough above 1e-38 for decay between two flushes.
NEGLIGIBLE = 1e-25


def shrink(f: Function, descriptor: Value, start: Value, end: Value) -> None:
    """Shrinkage of a dropped branch, which has no update to do it."""
    decay = f.let(splat(Layer(descriptor).decay))
    for at in f.range(start, end, PANEL_BYTES):
        for offset in PANEL_VECTORS:
            f.store(at, load("v128", at, offset) * decay, offset)


def flush(f: Function, start: Value, end: Value) -> None:
    """Zero what is about to be subnormal: that is slow, and WebAssembly has no flush mode."""
    for at in f.range(start, end, PANEL_BYTES):
        for offset in PANEL_VECTORS:
            value = f.let(load("v128", at, offset))
            tiny = vector("f32x4.lt", vector("f32x4.abs", value), const(NEGLIGIBLE, "v128"))
            f.store(at, vector("v128.andnot", value, tiny), offset)


def find_non_finite(f: Function, start: Value, end: Value, result: Value) -> None:
    """Stores a vector that is all zero bits only if every value is finite."""
    found = f.let(const(0, "v128"))
    for at in f.range(start, end, PANEL_BYTES):
        for offset in PANEL_VECTORS:
            value = f.let(load("v128", at, offset))
            f.set(found, found | (value - value))
    f.store(result, found)
