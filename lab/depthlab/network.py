"""A spec's layers: their shapes, initial scales and rates."""

import math
from itertools import pairwise
from typing import NamedTuple

from depthlab.spec import Spec

RICH = ("mup", "mup-lr", "mfp")
KERNEL_SIDE = 3


class Layer(NamedTuple):
    shape: tuple[int, ...]  # of W: [out, in], or [out, in, 3, 3] for a convolution
    scale: float  # the SD of normal initial values; the bound of uniform ones in `standard`
    rate: float  # multiplies lr

    @property
    def fan_in(self) -> int:
        return math.prod(self.shape[1:])

    @property
    def parameters(self) -> int:
        return self.shape[0] * (self.fan_in + 1)


def layers(spec: Spec, inputs: int, classes: int) -> list[Layer]:
    """Stem, branches and head. For a CNN, `inputs` is the number of image channels.

    Every parameterisation reduces to a scale and a rate per layer: see docs/protocol.md.
    """
    kernel = (KERNEL_SIDE, KERNEL_SIDE) if spec.architecture == "cnn" else ()
    shapes = [(after, before, *kernel) for before, after in pairwise((inputs, *spec.hidden))]
    shapes.append((classes, spec.hidden[-1]))
    activity_squared = max(spec.hidden) if spec.parameterization in RICH else 1
    result = []
    for index, shape in enumerate(shapes):
        fan_in = math.prod(shape[1:])
        q = (1 if index == len(spec.hidden) else activity_squared) / fan_in
        if spec.parameterization == "standard":
            result.append(Layer(shape, 1 / math.sqrt(fan_in), 1.0))
        else:
            result.append(Layer(shape, math.sqrt(q / activity_squared), q))
    return result


def activation_gain(spec: Spec) -> float:
    return 1.0 if spec.parameterization == "standard" else math.sqrt(2)
