"""Assembling an ONNX file. The field numbers are those of onnx.proto."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab.export.protobuf import message
from depthlab.version import __version__

IR_VERSION = 7
OPSET = 13
DATA_TYPES = {"float32": 1, "int64": 7}
INT_ATTRIBUTE, INTS_ATTRIBUTE = 2, 7


class Graph:
    """Nodes in the order they are added. Values are known by name."""

    def __init__(self) -> None:
        self.nodes: list[bytes] = []
        self.initializers: list[bytes] = []

    def constant(self, name: str, values: Any, dtype: str = "float32") -> str:
        array: NDArray[Any] = np.asarray(values, dtype)
        tensor = message({1: list(array.shape), 2: DATA_TYPES[dtype], 8: name, 9: array.tobytes()})
        self.initializers.append(tensor)
        return name

    def node(
        self, operator: str, *inputs: str, output: str = "", **attributes: int | list[int]
    ) -> str:
        output = output or f"{operator.lower()}_{len(self.nodes)}"
        encoded = [
            message({1: name, 3: value, 20: INT_ATTRIBUTE})
            if isinstance(value, int)
            else message({1: name, 8: value, 20: INTS_ATTRIBUTE})
            for name, value in attributes.items()
        ]
        self.nodes.append(message({1: list(inputs), 2: output, 3: output, 4: operator, 5: encoded}))
        return output

    def encode(
        self,
        inputs: Mapping[str, Sequence[int]],
        outputs: Mapping[str, Sequence[int]],
        metadata: Mapping[str, str],
    ) -> bytes:
        """The file. Inputs and outputs are float32, with a free batch size before these shapes."""
        graph = message(
            {
                1: self.nodes,
                2: "depthlab",
                5: self.initializers,
                11: [_value_info(name, shape) for name, shape in inputs.items()],
                12: [_value_info(name, shape) for name, shape in outputs.items()],
            }
        )
        properties = [message({1: key, 2: value}) for key, value in metadata.items()]
        opset = message({1: "", 2: OPSET})
        return message(
            {1: IR_VERSION, 2: "depthlab", 3: __version__, 7: graph, 8: opset, 14: properties}
        )


def _value_info(name: str, shape: Sequence[int]) -> bytes:
    dimensions = [message({2: "batch"}), *(message({1: side}) for side in shape)]
    tensor_type = message({1: DATA_TYPES["float32"], 2: message({1: dimensions})})
    return message({1: name, 2: message({1: tensor_type})})
