"""The kernels and the dispatch plan that both hosts execute: the page's, and `host.py`.

A dispatch works on a *span*: a kept layer and the dropped branches that follow it. A dropped
branch only crops and rescales, so the kept layer writes the span's last activation directly.
"""

from collections.abc import Iterator
from functools import cache
from typing import Literal

import jinja2
import msgspec
from msgspec import Struct

from depthlab.kernels.wgsl.tiles import TILINGS, Tiling
from depthlab.site import typescript
from depthlab.spec import MAX_BRANCHES
from depthlab.streams import INCREMENT

# `live` is the width at the end of the span. `vectors` counts a layer's vec4s of parameters.
Size = Literal["one", "rows", "inputs", "outputs", "live", "vectors"]
# Whose buffer: the span's kept layer's, its last layer's, the one before's, or the whole model's.
Owner = Literal["layer", "through", "before", "model"]
Scalar = Literal["u32", "f32"]


class Binding(Struct):
    name: str  # in the WGSL
    buffer: str
    owner: Owner
    writable: bool = False
    element: str = "vec4f"


class Kernel(Struct):
    source: str
    bindings: list[Binding]  # of group 1, after the span's constants
    grid: list[tuple[Size, int]]  # per axis, a size and how much of it one workgroup covers


class Sweep(Struct):
    """One visit to every layer, with the kernels for each role. A stem goes by its input type."""

    backward: bool
    kernels: dict[str, list[str]]


class Plan(Struct):
    kernels: dict[str, Kernel]
    programs: dict[str, list[Sweep]]
    constants: list[tuple[str, Scalar]]  # the fields of `Span` that follow its widths
    layer_slots: int  # the length of the arrays of widths and of gains


THREADS = 64  # of the kernels that are not matrix products
VECTORS_PER_THREAD = 16
LAYER_SLOTS = -(-(MAX_BRANCHES + 3) // 4) * 4

CONSTANTS: list[tuple[str, Scalar]] = [
    ("layer", "u32"),
    ("through", "u32"),
    ("head", "u32"),
    ("residual", "u32"),
    ("headRelu", "u32"),
    ("squaredError", "u32"),
    ("dropBelow", "u32"),
    ("unitScale", "f32"),
    ("inputScale", "f32"),
    ("activationGain", "f32"),
    ("lr", "f32"),
    ("momentum", "f32"),
    ("shrink", "f32"),
]

_PICKS = Binding("picks", "picks", "model", element="vec2u")
_INPUTS = {
    "hidden": [Binding("source", "activations", "before")],
    "uint8": [Binding("source", "features", "model", element="i32"), _PICKS],
    "float32": [Binding("source", "features", "model"), _PICKS],
}


@cache
def plan(tiling: str) -> Plan:
    forward = Sweep(
        backward=False,
        kernels={
            "uint8": ["forward_uint8"],
            "float32": ["forward_float32"],
            "branch": ["forward_hidden"],
            "head": ["forward_hidden"],
            "dropped": [],
        },
    )
    backward = Sweep(
        backward=True,
        kernels={
            "head": ["loss", "backward", "update_hidden"],
            "branch": ["backward", "update_hidden"],
            "uint8": ["update_uint8"],
            "float32": ["update_float32"],
            "dropped": [],
        },
    )
    shrink = Sweep(False, {role: [] for role in forward.kernels} | {"dropped": ["shrink"]})
    inspect = Sweep(False, {role: ["inspect"] for role in forward.kernels})
    programs = {
        "logits": [forward],
        "train": [forward, backward],
        "train_shrinking": [forward, backward, shrink],
        "inspect": [inspect],
    }
    return Plan(tiled_kernels(TILINGS[tiling]), programs, CONSTANTS, LAYER_SLOTS)


def wgsl_files() -> Iterator[tuple[str, str]]:
    """The plan's TypeScript type, and the plan itself for each tiling."""
    yield "wgsl.ts", typescript.module([Plan], {})
    for tiling in TILINGS:
        yield f"wgsl-{tiling}.json", msgspec.json.encode(plan(tiling)).decode()


def tiled_kernels(tiling: Tiling) -> dict[str, Kernel]:
    weights, new_weights = (Binding("weights", "weights", "layer", w) for w in (False, True))
    delta = Binding("delta", "deltas", "through")
    per_vector: list[tuple[Size, int]] = [("vectors", THREADS * VECTORS_PER_THREAD), ("one", 1)]
    kernels = {
        "loss": _kernel(
            "loss",
            [
                Binding("logits", "activations", "through"),
                _PICKS,
                Binding("delta", "deltas", "through", writable=True),
                Binding("results", "results", "model", writable=True, element="f32"),
            ],
            [("one", 1), ("one", 1)],
        ),
        "backward": _kernel(
            "backward",
            [weights, delta, *_INPUTS["hidden"], Binding("result", "deltas", "before", True)],
            [("rows", 4 * tiling.batch.rows), ("inputs", 4 * tiling.batch.columns)],
            tile=tiling.batch,
        ),
        "shrink": _kernel("shrink", [new_weights], per_vector),
        "inspect": _kernel(
            "inspect",
            [
                Binding("weights", "weights", "layer", element="vec4u"),
                Binding("results", "results", "model", writable=True, element="atomic<u32>"),
            ],
            per_vector,
        ),
    }
    for input_type, source in _INPUTS.items():
        kernels[f"forward_{input_type}"] = _kernel(
            "forward",
            [weights, *source, Binding("result", "activations", "through", writable=True)],
            [("rows", 4 * tiling.batch.rows), ("live", 4 * tiling.batch.columns)],
            tile=tiling.batch,
            input_type=input_type,
        )
        kernels[f"update_{input_type}"] = _kernel(
            "update",
            [new_weights, Binding("momentum", "momentum", "layer", True), delta, *source],
            [("inputs", 4 * tiling.weights.columns), ("outputs", 4 * tiling.weights.rows)],
            tile=tiling.weights,
            input_type=input_type,
        )
    return kernels


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(
    constants=CONSTANTS,
    layer_slots=LAYER_SLOTS,
    increment=INCREMENT,
    threads=THREADS,
    vectors_per_thread=VECTORS_PER_THREAD,
)


def _kernel(
    name: str, bindings: list[Binding], grid: list[tuple[Size, int]], **context: object
) -> Kernel:
    source = _TEMPLATES.get_template(f"{name}.wgsl.j2").render(bindings=bindings, **context)
    return Kernel(source, bindings, grid)
