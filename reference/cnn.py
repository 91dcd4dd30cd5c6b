"""The CNN in its raw forms. A convolution is spelled out as a dense layer over 3 x 3 patches."""

import math
from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional

from depthlab.spec import Spec
from reference.model import Layer, Network


class ConvolutionalNetwork(Network):
    def __init__(self, spec: Spec, shape: Sequence[int], classes: int) -> None:
        """`shape` is one image's height, width and channels."""
        super().__init__(spec, shape[2], classes)
        self.shape = shape

    def fan_ins(self, inputs: int) -> list[int]:
        *convolutions, readout = super().fan_ins(inputs)
        return [*(9 * channels for channels in convolutions), readout]

    def logits(
        self, features: Tensor, gains: Sequence[float | None], dropout_seed: int | None = None
    ) -> Tensor:
        """A CNN has no bypass and no unit dropout, so it reads only `features`."""
        spec = self.spec
        first, second, third, fourth, readout = self.layers

        def convolve(layer: Layer, h: Tensor) -> Tensor:
            padded = functional.pad(h, (0, 0, 1, 1, 1, 1))
            patches = padded.unfold(1, 3, 1).unfold(2, 3, 1)  # [example, y, x, channel, dy, dx]
            z: Tensor = layer(patches.flatten(3))
            return z.relu() if spec.parameterization == "standard" else math.sqrt(2) * z.relu()

        def pool(h: Tensor) -> Tensor:
            return h.unfold(1, 2, 2).unfold(2, 2, 2).mean((4, 5))  # an odd last row is left out

        as_is = features.is_floating_point() or spec.raw_pixels
        h = (features.float() if as_is else features / 255).reshape(-1, *self.shape)
        h = pool(convolve(second, convolve(first, h)))
        h = convolve(fourth, pool(convolve(third, h)))
        z: Tensor = readout(h.mean((1, 2)))
        return z.relu() if spec.head_relu else z
