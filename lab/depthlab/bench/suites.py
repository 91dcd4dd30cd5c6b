"""What is timed, against whom, and the targets."""

from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Entrant:
    """Where entrants share a label, the fastest stands for it."""

    label: str
    library: str
    device: str
    threads: bool = False
    plain_simd: bool = False


@dataclass(frozen=True)
class Row:
    name: str
    fields: dict[str, Any]
    entrants: tuple[Entrant, ...]  # ours first
    targets: dict[str, float] = field(default_factory=dict)  # times as fast as each peer
    data: str = "mnist"  # a built-in dataset, or "dense-images" or "table", which are made up
    evaluate: bool = False  # time inference on all examples in place of a training step
    steps_before: int = 0  # of our engine, to time a network that has long converged


def _both(label: str, library: str, device: str) -> tuple[Entrant, ...]:
    return Entrant(label, library, device), Entrant(label, library, device, threads=True)


OURS = _both("ours", "depthlab", "cpu")
OURS_ALONE = (Entrant("ours, 1 thread", "depthlab", "cpu"),)
JAX = _both("jax-js", "jax-js", "wasm")
NATIVE = _both("PyTorch", "torch", "cpu")
TFJS_WASM = (Entrant("TF.js WASM", "TensorFlow.js", "wasm"),)
TFJS_CPU = (Entrant("TF.js CPU", "TensorFlow.js", "cpu"),)
CPU_PEERS = JAX + NATIVE + TFJS_WASM
WEBGPU = (
    Entrant("ours", "depthlab", "webgpu"),
    # On a real GPU this is the same as ours. A software adapter gets a tiling of its own.
    Entrant("ours, GPU tiling", "depthlab", "webgpu, gpu tiling"),
    Entrant("jax-js", "jax-js", "webgpu"),
    Entrant("TF.js WebGPU", "TensorFlow.js", "webgpu"),
)
WEBGL = (Entrant("ours", "depthlab", "webgl"), Entrant("TF.js WebGL", "TensorFlow.js", "webgl"))
GPU_PRESETS = ("tiny", "small", "wide")
SMALL = {"preset": "small"}


def _against_jax(name: str, fields: dict[str, Any], **more: Any) -> Row:
    return Row(name, fields, OURS + JAX, {"jax-js": 2}, **more)


SUITES: dict[str, list[Row]] = {
    "cpu": [
        Row("tiny", {"preset": "tiny"}, OURS + OURS_ALONE + CPU_PEERS, {"jax-js": 6, "PyTorch": 1}),
        Row(
            "small",
            SMALL,
            OURS + OURS_ALONE + CPU_PEERS + TFJS_CPU,
            {"jax-js": 6, "PyTorch": 1, "TF.js CPU": 100},
        ),
        Row("wide", {"preset": "wide"}, OURS + OURS_ALONE + CPU_PEERS, {"jax-js": 5}),
        Row("full", {"preset": "full"}, OURS + OURS_ALONE + CPU_PEERS, {"jax-js": 5}),
        # Its first steps leave two thirds of the units active; by step 200, two fifths are.
        Row("full, step 200", {"preset": "full"}, OURS + JAX, {"jax-js": 5}, steps_before=200),
        # With no zero to skip, this one shows how near the kernels come to the peak.
        Row("dense stem", {"hidden": [256], "lr": 0.003}, OURS_ALONE, data="dense-images"),
        Row("full, drop 0.5", {"preset": "full", "drop": [0.5] * 4}, OURS + OURS_ALONE),
    ],
    "webgpu": [
        Row(f"{preset} on WebGPU", {"preset": preset}, WEBGPU, {"jax-js": 2, "TF.js WebGPU": 5})
        for preset in GPU_PRESETS
    ],
    "webgl": [
        Row(f"{preset} on WebGL", {"preset": preset}, WEBGL, {"TF.js WebGL": 1})
        for preset in GPU_PRESETS
    ],
    "width": [
        _against_jax("odd widths", {"hidden": [333, 211, 97, 65, 33]}),
        _against_jax("8 branches", {"hidden": [128] * 9}),
        *(_against_jax(f"batch {n}", {"batch_size": n, "lr": 0.003}) for n in (1, 16, 256, 1024)),
        _against_jax("dense 32x32x3", {"lr": 0.003}, data="dense-images"),
        _against_jax("table of 30", {"hidden": [64, 64, 32]}, data="table"),
        _against_jax("Fashion-MNIST", SMALL, data="fashion-mnist"),
        _against_jax("evaluate small", SMALL, evaluate=True),
        _against_jax("evaluate wide", {"preset": "wide"}, evaluate=True),
        _against_jax("evaluate dense", SMALL, evaluate=True, data="dense-images"),
        _against_jax("unit dropout", {"unit_dropout": 0.2}),
        _against_jax("shrinkage", {"shrinkage": 2e-5}),
        _against_jax("step 200", SMALL, steps_before=200),
        _against_jax("step 20,000", SMALL, steps_before=20_000),
        Row("plain SIMD", SMALL, (replace(OURS[0], plain_simd=True), *JAX), {"jax-js": 2}),
    ],
}
