"""The parity cases, and the reference's answers to them."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray

from depthlab import streams
from depthlab.data.dataset import open_dataset
from depthlab.oracle import ORACLE_FORMAT, Case, InferenceProbe, MaskProbe, Oracle, StepProbe
from depthlab.spec import merge_fields, parse_spec
from reference.model import Network

Data = tuple[NDArray[Any], NDArray[Any], int]  # features, labels, classes

# Unequal, and none is 0.5, where 1/p and 1/(1-p) cannot be told apart.
DROP = [0.1, 0.25, 0.4, 0.7]
TOY = {"hidden": [8, 7, 6, 5, 4], "drop": DROP, "batch_size": 5, "lr": 0.1, "epochs": 5}
PLAIN = {"residual": False, "drop": []}
SCALING = PLAIN | {"hidden": [12, 12], "loss": "squared-error", "lr": 0.5}
# Each branch is dropped after it has gathered momentum, and kept again later.
STEP_MASKS = ["11111111", "01101001", "10010110", "00000000", "11010111"]


def fixture() -> Oracle:
    """The few small cases that engines qualify on, on the user's device."""
    options = {"drop_schedule": "decreasing", "unit_dropout": 0.2, "shrinkage": 0.01}
    cases = [
        _case("toy", TOY, _pixels(6, 3)),
        _case("toy-options", TOY | options | {"head_relu": True}, _pixels(6, 3), masks=2),
        _case("toy-mup", TOY | SCALING | {"parameterization": "mup"}, _numbers(5, 3)),
    ]
    return Oracle(ORACLE_FORMAT, cases)


def full_cases() -> Iterator[Case]:
    yield from fixture().cases
    awkward = TOY | {"hidden": [33, 17, 17, 3, 1], "batch_size": 7}
    yield _case("awkward", awkward, _pixels(37, 11))
    mnist = open_dataset("mnist").examples("train", 100)
    yield _case("small-mnist", {"drop": DROP, "epochs": 5}, (mnist.features, mnist.labels, 10))
    base = TOY | {"hidden": [40, 36, 33, 20, 9], "batch_size": 9}
    variants: dict[str, dict[str, Any]] = {
        "plain-widening": PLAIN | {"hidden": [3, 17, 1, 33, 70]},
        "decreasing": {"drop_schedule": "decreasing"},
        "unit-dropout": {"unit_dropout": 0.3},
        "raw-pixels": {"raw_pixels": True, "lr": 1e-5, "hidden": [9, 8, 7, 6, 5]},
        "head-relu": {"head_relu": True},
        "shrinkage": {"shrinkage": 0.02},
        "momentum": {"momentum": 0.3},
        "squared-error": {"loss": "squared-error", "head_relu": True},
        "batch-1": {"batch_size": 1},
        "batch-130": {"batch_size": 130},
        "no-branch": {"hidden": [19], "drop": []},
        "eight-branches": {"hidden": [70, 65, 64, 40, 33, 32, 17, 16, 9], "drop": DROP * 2},
        "residual-ntp": {"parameterization": "ntp", "unit_dropout": 0.1},
    }
    for name, fields in variants.items():
        yield _case(name, merge_fields(base, fields), _pixels(21, 4), masks=3)
    yield _case("float-inputs", base, _numbers(45, 2), masks=3)
    yield _case("dense-inputs", base | {"batch_size": 70}, _numbers(251, 3), masks=3)
    yield _case("many-classes", base, _numbers(1, 70), masks=3)
    for name in ("ntp", "ntp-lr", "mup", "mup-lr", "mfp"):
        fields = base | SCALING | {"hidden": [48, 48], "parameterization": name}
        yield _case(name, fields, _numbers(32, 10))


def write_oracle(oracle: Oracle, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.encode(oracle) + b"\n")


def full_oracle() -> Oracle:
    return Oracle(ORACLE_FORMAT, list(full_cases()))


def _pixels(inputs: int, classes: int, count: int = 140) -> Data:
    draws = streams.outputs(1, 0, count * inputs).reshape(count, inputs)
    # Like MNIST's, many pixels are zero.
    pixels = np.where(draws % 3 == 0, 0, draws >> 24).astype(np.uint8)
    return pixels, streams.outputs(2, 0, count) % classes, classes


def _numbers(inputs: int, classes: int, count: int = 140) -> Data:
    values = streams.normals(3, count * inputs).reshape(count, inputs).astype(np.float32)
    return values, streams.outputs(4, 0, count) % classes, classes


def _bytes(tensor: torch.Tensor) -> bytes:
    return tensor.detach().numpy().tobytes()


def _reaches_stem(network: Network, x: torch.Tensor, y: torch.Tensor) -> bool:
    network.step(x, y, [True] * network.spec.branches, 0, 0)
    return bool(network.gradient()[: network.layers[0].weight.numel()].any())


def _case(name: str, fields: dict[str, Any], data: Data, masks: int = 16) -> Case:
    spec = parse_spec(fields)
    batch, classes = spec.batch_size, data[2]
    features, labels = data[0][: batch + 6], data[1][: batch + 6]
    x, y = torch.tensor(features), torch.tensor(labels.astype(np.int64))
    inputs = x.shape[1]
    # A narrow layer is often dead from the start, which would leave nothing to compare.
    while not _reaches_stem(Network(spec, inputs, classes), x[:batch], y[:batch]):
        spec = parse_spec(fields, seed=spec.seed + 1)

    choices = [True, False] if spec.residual else [True]
    every_mask = [list(mask) for mask in product(choices, repeat=spec.branches)]
    mask_probes, inference = [], []
    for seed, kept in enumerate(every_mask[:: max(1, len(every_mask) // masks + (masks < 16))]):
        network = Network(spec, inputs, classes)
        inferred = network.logits(x, [1.0 if k else None for k in kept])
        inference.append(InferenceProbe(kept, _bytes(inferred)))
        logits = network.logits(x[:batch], network.training_gains(kept, 0))
        loss = network.step(x[:batch], y[:batch], kept, 0, seed)
        mask_probes.append(MaskProbe(kept, seed, _bytes(logits), loss, _bytes(network.gradient())))

    network, steps = Network(spec, inputs, classes), []
    for index, mask in enumerate(STEP_MASKS):
        kept = [bit == "1" or not spec.residual for bit in mask[: spec.branches]]
        size = batch if index < len(STEP_MASKS) - 1 else (batch + 1) // 2  # a short last batch
        order = np.argsort(streams.outputs(index, 0, len(x)))[:size].tolist()
        seed = int(streams.outputs(spec.seed, index, 1)[0])
        loss = network.step(x[order], y[order], kept, index, seed)
        state = _bytes(network.weights()), _bytes(network.momentum())
        steps.append(StepProbe(index, kept, seed, order, loss, *state))

    return Case(
        name, spec, inputs, classes, "uint8" if x.dtype == torch.uint8 else "float32",
        features.tobytes(), y.tolist(), mask_probes, inference, steps,
    )  # fmt: skip
