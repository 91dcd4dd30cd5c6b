"""The MLP's forward and backward passes by hand. No weight gradient is ever stored.

Shapes: x and h are [batch, in], z and dz are [batch, out], W is [out, in].
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from depthlab.network import activation_gain
from depthlab_trainer.model import Gain
from depthlab_trainer.steps.products import Products
from depthlab_trainer.steps.state import Mask, State, Step

# (gradient, output, 0): the gradient where the ReLU's output was positive, in one kernel.
relu_backward = torch.ops.aten.threshold_backward.default


class ManualStep(Step):
    def __init__(self, state: State, products: Products) -> None:
        super().__init__(state)
        self.products = products
        self.gain = activation_gain(state.spec)
        # A unit that is positive was also kept, so one slope serves all that pass a gradient.
        self.slope = self.gain / (1 - state.spec.unit_dropout)
        self.one_hot = torch.eye(len(state.network.classes), device=state.weights.device)

    @torch.inference_mode()
    def __call__(self, kept: Mask, size: int) -> None:
        state, products, spec = self.state, self.products, self.state.spec
        *hidden, head = state.layers
        batch = state.feed.batch(size)
        gains = [1.0, *state.gains(kept)]  # the stem's, then the branches'
        *activations, logits = self._forward(batch.features, gains, batch.units)
        loss, dz = self._loss_and_gradient(logits, batch.labels)
        # Each input gradient needs W as it was, so it comes before that layer's update.
        dh = products.input_gradient(head, dz)
        products.update(head, dz, activations[-1])
        for index in reversed(range(len(hidden))):
            layer, gain, x = hidden[index], gains[index], activations[index]
            width = spec.hidden[index]
            d_sum = relu_backward(dh, activations[index + 1], 0)  # of bypass + gain * (W x + b)
            if self.slope != 1:
                d_sum *= self.slope
            if gain is None:
                dh = torch.zeros_like(x)  # by row or by column, as the products lay it out
                dh.narrow(1, 0, width).copy_(d_sum)
                products.shrink(layer)
                continue
            dz = d_sum * gain if isinstance(gain, Tensor) else d_sum
            if index:
                dh = products.input_gradient(layer, dz)
                if spec.residual:
                    dh.narrow(1, 0, width).add_(d_sum)
            products.update(layer, dz, x)
        state.feed.advance(loss, size)

    @torch.inference_mode()
    def logits(self, features: Tensor) -> Tensor:
        return self._forward(features, [1.0] * len(self.state.spec.hidden), None)[-1]

    def _forward(
        self, features: Tensor, gains: Sequence[Gain], units: Sequence[Tensor] | None
    ) -> list[Tensor]:
        """The inputs, each hidden layer's output, and the logits."""
        spec, (*hidden, head) = self.state.spec, self.state.layers
        h = self.state.network.inputs(features)
        activations = [h]
        for index, (layer, gain, width) in enumerate(zip(hidden, gains, spec.hidden, strict=True)):
            if gain is None:
                z = h.narrow(1, 0, width).clone()  # never negative, so it needs no ReLU
            else:
                z = self.products.forward(layer, h)
                if isinstance(gain, Tensor):
                    torch.addcmul(h.narrow(1, 0, width), z, gain, out=z)
                elif spec.residual and index:
                    z.add_(h.narrow(1, 0, width))
                z.relu_()
            if self.gain != 1:
                z.mul_(self.gain)
            if units:
                z.mul_(units[index])
            activations.append(h := z)
        logits = self.products.forward(head, h)
        return [*activations, logits.relu_() if spec.head_relu else logits]

    def _loss_and_gradient(self, logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        spec = self.state.spec
        targets = self.one_hot.index_select(0, labels)
        if spec.loss == "cross-entropy":
            log_p = logits.log_softmax(1)
            loss = functional.nll_loss(log_p, labels)
            dz = log_p.exp_().sub_(targets).div_(labels.shape[0])
        else:
            dz = logits - targets
            loss = dz.square().mean()
            dz *= 2 / dz.numel()
        return loss, relu_backward(dz, logits, 0) if spec.head_relu else dz
