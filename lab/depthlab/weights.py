"""One checkpoint as a safetensors file. See docs/models.md.

Written with NumPy alone, because the safetensors package has no wheel for the page's Python.
"""

import math
import struct
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from depthlab.data.manifest import MAX_CLASSES, Manifest, Standardization
from depthlab.errors import LabError, field_first
from depthlab.network import Layer, layers
from depthlab.spec import Spec, parse_spec

WEIGHTS_FORMAT = 1
MAX_HEADER_BYTES = 100_000_000  # the safetensors format's own limit
HEADER_LENGTH = struct.Struct("<Q")

Endpoint = Literal["selected", "final"]


class ModelData(Struct, kw_only=True):
    """What a model needs to know of its dataset. The fields are those of the manifest."""

    shape: Annotated[list[Annotated[int, Meta(ge=1)]], Meta(min_length=1, max_length=3)]
    dtype: Literal["uint8", "float32"]
    classes: Annotated[list[str], Meta(min_length=2, max_length=MAX_CLASSES)]
    standardization: Standardization | None = None

    @classmethod
    def of(cls, manifest: Manifest) -> "ModelData":
        return cls(**{field: getattr(manifest, field) for field in cls.__struct_fields__})


@dataclass(frozen=True)
class Model:
    spec: Spec
    data: ModelData
    checkpoint: Endpoint
    epoch: int
    weights: NDArray[np.float32]  # laid out as in `streams.initial_weights`

    def tensors(self) -> dict[str, NDArray[np.float32]]:
        """Views of the weights, by their names in a PyTorch state dict."""
        shapes = tensor_shapes(self.spec, self.data)
        ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
        if self.weights.shape != (ends[-1],):
            raise LabError(f"this network has {ends[-1]:,} parameters, not {self.weights.size:,}")
        parts = zip(shapes.items(), np.split(self.weights, ends[:-1]), strict=True)
        return {name: part.reshape(shape) for (name, shape), part in parts}


class _Entry(Struct):
    dtype: str
    shape: tuple[int, ...]
    data_offsets: tuple[Annotated[int, Meta(ge=0)], int]


class _Metadata(Struct):
    spec: str
    data: str
    checkpoint: Endpoint
    epoch: int


def named_layers(spec: Spec, data: ModelData) -> dict[str, Layer]:
    inputs = data.shape[-1] if spec.architecture == "cnn" else math.prod(data.shape)
    names = ["stem", *(f"branches.{index}" for index in range(spec.branches)), "head"]
    return dict(zip(names, layers(spec, inputs, len(data.classes)), strict=True))


def tensor_shapes(spec: Spec, data: ModelData) -> dict[str, tuple[int, ...]]:
    return {
        f"{name}.{part}": shape
        for name, layer in named_layers(spec, data).items()
        for part, shape in (("weight", layer.shape), ("bias", layer.shape[:1]))
    }


def model_metadata(model: Model) -> dict[str, str]:
    return {
        "depthlab_format": str(WEIGHTS_FORMAT),
        "spec": msgspec.json.encode(model.spec).decode(),
        "data": msgspec.json.encode(model.data).decode(),
        "checkpoint": model.checkpoint,
        "epoch": str(model.epoch),
    }


def encode_model(model: Model) -> bytes:
    """The bytes of a .safetensors file."""
    header: dict[str, Any] = {"__metadata__": {"format": "pt", **model_metadata(model)}}
    start = 0
    for name, tensor in model.tensors().items():
        header[name] = _Entry("F32", tensor.shape, (start, start + 4 * tensor.size))
        start += 4 * tensor.size
    text = msgspec.json.encode(header)
    text += b" " * (-len(text) % 8)  # aligns the tensors
    body = np.ascontiguousarray(model.weights, "<f4")
    return b"".join([HEADER_LENGTH.pack(len(text)), text, body.data])


def decode_model(content: bytes) -> Model:
    """Read a .safetensors file that holds Depth Lab's metadata, whatever its tensors' order."""
    length = int.from_bytes(content[: HEADER_LENGTH.size], "little")
    start = HEADER_LENGTH.size + length
    if length > MAX_HEADER_BYTES or not content.startswith(b"{", HEADER_LENGTH.size):
        raise LabError("not a safetensors file")
    if start > len(content):
        raise LabError("the safetensors file is cut off in its header")
    try:
        header = msgspec.json.decode(content[HEADER_LENGTH.size : start], type=dict[str, Any])
        metadata = _checked_metadata(header.pop("__metadata__", None))
        spec = parse_spec(msgspec.json.decode(metadata.spec, type=dict[str, Any]))
        data = msgspec.json.decode(metadata.data, type=ModelData)
        entries = msgspec.convert(header, dict[str, _Entry])
    except msgspec.ValidationError as error:
        raise LabError(f"the safetensors header is damaged: {field_first(error)}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise LabError(f"the safetensors header is damaged: {error}") from None
    _check_data(spec, data)
    shapes, body = tensor_shapes(spec, data), memoryview(content)[start:]
    if unknown := entries.keys() - shapes.keys():
        raise LabError(f"tensor {min(unknown)} is no part of the network in the file's spec")
    parts = [_tensor(name, shape, entries.get(name), body) for name, shape in shapes.items()]
    return Model(spec, data, metadata.checkpoint, metadata.epoch, np.concatenate(parts))


def _checked_metadata(fields: object) -> _Metadata:
    if not isinstance(fields, dict) or "depthlab_format" not in fields:
        raise LabError("this safetensors file has no Depth Lab spec in its metadata")
    if (version := fields["depthlab_format"]) != str(WEIGHTS_FORMAT):
        raise LabError(f"this release reads weights format {WEIGHTS_FORMAT}, not {version}")
    return msgspec.convert(fields, _Metadata, strict=False)


def _check_data(spec: Spec, data: ModelData) -> None:
    if spec.architecture == "cnn" and len(data.shape) != 3:
        raise LabError("shape: a CNN needs [height, width, channels]")
    if data.standardization:
        data.standardization.check(math.prod(data.shape))


def _tensor(
    name: str, shape: tuple[int, ...], entry: _Entry | None, body: memoryview
) -> NDArray[np.float32]:
    if entry is None:
        raise LabError(f"tensor {name} is missing")
    if (entry.dtype, entry.shape) != ("F32", shape):
        found = f"{entry.dtype} {list(entry.shape)}"
        raise LabError(f"tensor {name} is {found}, but the spec needs F32 {list(shape)}")
    begin, end = entry.data_offsets
    if end - begin != 4 * math.prod(shape) or end > len(body):
        raise LabError(f"tensor {name} is cut off")
    return np.frombuffer(body[begin:end], "<f4")
