"""Writing and reading models as the page calls it, from web/ui/own/models.ts."""

from pathlib import PureWindowsPath
from typing import Any, Literal

import msgspec
import numpy as np

from depthlab.errors import LabError
from depthlab.export.onnx import encode_onnx
from depthlab.export.pytorch import pytorch_source
from depthlab.spec import parse_spec
from depthlab.weights import Endpoint, Model, ModelData, decode_model, encode_model


def write(
    kind: Literal["safetensors", "onnx", "py"],
    spec: dict[str, Any],
    manifest: dict[str, Any],
    checkpoint: Endpoint,
    epoch: int,
    weights: bytes,
    removed: list[int],
) -> bytes:
    data = msgspec.convert(manifest, ModelData)
    model = Model(parse_spec(spec), data, checkpoint, epoch, np.frombuffer(weights, np.float32))
    if kind == "py":
        return pytorch_source(model).encode()
    return encode_onnx(model, removed) if kind == "onnx" else encode_model(model)


def read(content: bytes, manifests: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A model, with its spec's dataset renamed to the one among `manifests` that it reads."""
    model = decode_model(content)
    if model.spec.architecture == "cnn":
        raise LabError(
            "the page cannot run a CNN. `depthlab onnx` and `depthlab pytorch` can export it"
        )
    wanted = PureWindowsPath(model.spec.dataset).name  # takes either kind of slash
    fitting = [name for name, m in manifests.items() if msgspec.convert(m, ModelData) == model.data]
    if not fitting:
        raise LabError(
            f"these weights were trained on {wanted}. Add that dataset to the page first"
        )
    spec = msgspec.structs.replace(model.spec, dataset=wanted if wanted in fitting else fitting[0])
    return {
        "spec": spec,
        "checkpoint": model.checkpoint,
        "epoch": model.epoch,
        "weights": model.weights.tobytes(),
    }
