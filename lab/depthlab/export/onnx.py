"""A model as ONNX: from raw pixels or features to logits."""

from collections.abc import Collection

from depthlab.errors import LabError
from depthlab.export.onnx_graph import Graph
from depthlab.network import KERNEL_SIDE, activation_gain
from depthlab.weights import Model, model_metadata, named_layers

MAX_WEIGHT_BYTES = 2_000_000_000  # a Protocol Buffer must stay under 2 GiB
POOLED_LAYERS = (1, 2)  # of a CNN, from 0


def encode_onnx(model: Model, removed: Collection[int] = ()) -> bytes:
    """The bytes of an .onnx file. `removed` counts branches from 1."""
    spec, data = model.spec, model.data
    if removed and not spec.residual:
        raise LabError("a plain network has no bypass, so no branch can be removed")
    if unknown := [branch for branch in removed if not 1 <= branch <= spec.branches]:
        raise LabError(f"there is no branch {unknown[0]}: this network has {spec.branches}")
    if model.weights.nbytes > MAX_WEIGHT_BYTES:
        raise LabError(f"an ONNX file holds at most {MAX_WEIGHT_BYTES:,} bytes of weights")
    graph, x = Graph(), "input"
    if scaling := data.standardization:
        x = graph.node("Sub", x, graph.constant("mean", scaling.mean))
        x = graph.node("Div", x, graph.constant("scale", scaling.scale))
    elif data.dtype == "uint8" and not spec.raw_pixels:
        x = graph.node("Div", x, graph.constant("white", 255))
    hidden = _cnn(graph, model, x) if spec.architecture == "cnn" else _mlp(graph, model, x, removed)
    head = _parameters(graph, model, "head")
    z = graph.node("Gemm", hidden, *head, transB=1, output="" if spec.head_relu else "logits")
    if spec.head_relu:
        graph.node("Relu", z, output="logits")
    metadata = model_metadata(model) | {"removed_branches": str(sorted(set(removed)))}
    return graph.encode({"input": data.shape}, {"logits": [len(data.classes)]}, metadata)


def _mlp(graph: Graph, model: Model, x: str, removed: Collection[int]) -> str:
    spec, h = model.spec, graph.node("Flatten", x)
    # A removed branch passes on only its first units, so the layer before need not have the rest.
    widths = list(spec.hidden)
    for branch in sorted(removed, reverse=True):
        widths[branch - 1] = widths[branch]
    for index, (name, width) in enumerate(
        zip(named_layers(spec, model.data), widths, strict=False)
    ):
        if index in removed:
            h = _gain(graph, model, h)  # h is past a ReLU already
            continue
        z = graph.node("Gemm", h, *_parameters(graph, model, name, width), transB=1)
        if index and spec.residual:
            bounds = {"start": 0, "end": width, "axis": 1}
            edges = (graph.constant(f"{name}.{k}", [v], "int64") for k, v in bounds.items())
            z = graph.node("Add", graph.node("Slice", h, *edges), z)
        h = _gain(graph, model, graph.node("Relu", z))
    return h


def _cnn(graph: Graph, model: Model, x: str) -> str:
    h = graph.node("Transpose", x, perm=[0, 3, 1, 2])
    for index, name in enumerate(list(named_layers(model.spec, model.data))[:-1]):
        z = graph.node("Conv", h, *_parameters(graph, model, name), pads=[KERNEL_SIDE // 2] * 4)
        h = _gain(graph, model, graph.node("Relu", z))
        if index in POOLED_LAYERS:
            h = graph.node("AveragePool", h, kernel_shape=[2, 2], strides=[2, 2])
    return graph.node("Flatten", graph.node("GlobalAveragePool", h))


def _parameters(graph: Graph, model: Model, layer: str, units: int | None = None) -> list[str]:
    names, tensors = (f"{layer}.weight", f"{layer}.bias"), model.tensors()
    return [graph.constant(name, tensors[name][:units]) for name in names]


def _gain(graph: Graph, model: Model, h: str) -> str:
    gain = activation_gain(model.spec)
    return h if gain == 1 else graph.node("Mul", h, graph.constant(f"{h}.gain", gain))
