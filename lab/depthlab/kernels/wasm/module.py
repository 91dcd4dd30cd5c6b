"""Assembling the kernels into the CPU engine's modules."""

import inspect
from collections.abc import Callable, Iterator

import wasmtime

from depthlab.kernels.wasm import backward, elementwise, forward, layout
from depthlab.kernels.wasm.wat import Function
from depthlab.site import typescript

KERNELS: list[Callable[..., None]] = [
    forward.gather_bytes,
    forward.gather_floats,
    forward.forward,
    backward.backward,
    backward.update_biases,
    elementwise.shrink,
    elementwise.flush,
    elementwise.find_non_finite,
]
MAX_PAGES = 65_536


def module_text(relaxed: bool, shared: bool) -> str:
    """Relaxed SIMD adds fused multiply-add. Threads need a memory declared as shared."""
    functions = []
    for kernel in KERNELS:
        function = Function(kernel.__name__, len(_parameters(kernel)), relaxed)
        kernel(function, *function.parameters)
        functions.append(function.text())
    memory = f'(import "engine" "memory" (memory 1 {MAX_PAGES} {"shared" if shared else ""}))'
    return "\n".join(["(module", memory, *functions, ")"])


def wasm_files() -> Iterator[tuple[str, str | bytes]]:
    for simd in ("plain", "relaxed"):
        for memory in ("private", "shared"):
            text = module_text(simd == "relaxed", memory == "shared")
            yield f"cpu-{simd}-{memory}.wasm", bytes(wasmtime.wat2wasm(text))
    probe = "(module (func (param v128) (drop (f32x4.relaxed_madd {0} {0} {0}))))"
    constants = {
        "BLOCK": layout.BLOCK,
        "PANEL": layout.PANEL,
        "FIELD": {name: index for index, name in enumerate(layout.FIELDS)},
        "SCRATCH_BYTES": backward.SCRATCH_BYTES,
        "NEGLIGIBLE": elementwise.NEGLIGIBLE,
        "RELAXED_PROBE": list(wasmtime.wat2wasm(probe.format("(local.get 0)"))),
    }
    interface = "\n".join(["export interface Kernels {", *map(_signature, KERNELS), "}\n"])
    yield "cpu.ts", typescript.module([], constants) + interface


def _parameters(kernel: Callable[..., None]) -> list[str]:
    return list(inspect.signature(kernel).parameters)[1:]


def _signature(kernel: Callable[..., None]) -> str:
    parameters = ", ".join(f"{name}: number" for name in _parameters(kernel))
    return f"  {kernel.__name__}({parameters}): void;"
