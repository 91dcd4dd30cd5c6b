"""The MLP's forward and backward passes by hand. No weight gradient is ever stored.

Shapes: x and h are [batch, in], z and dz are [batch, out], W is [out, in].
"""

import torch
from torch import Tensor
from torch.nn import functional

from depthlab.network import activation_gain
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

    def __call__(self, kept: Mask, size: int) -> None:
        state, products, spec = self.state, self.products, self.state.spec
        *hidden, head = state.layers
        batch = state.feed.batch(size)
        gains = [1.0, *state.gains(kept)]  # the stem's, then the branches'

        h = state.network.inputs(batch.features)
        activations = [h]
        for index, (layer, gain) in enumerate(zip(hidden, gains, strict=True)):
            width = len(layer.bias)
            if gain is None:
                z = h[:, :width].contiguous() if self.slope == 1 else h[:, :width].clone()
            else:
                z = products.forward(layer, h)
                if isinstance(gain, Tensor) and index:
                    torch.addcmul(h[:, :width], z, gain, out=z)
                elif spec.residual and index:
                    z += h[:, :width]
                z.relu_()
            if self.gain != 1:
                z *= self.gain
            if batch.units:
                z *= batch.units[index]
            activations.append(h := z)

        loss, dz = self._loss_and_gradient(products.forward(head, h), batch.labels)
        # Each input gradient needs W as it was, so it comes before that layer's update.
        dh = products.input_gradient(head, dz)
        products.update(head, dz, h)
        for index in reversed(range(len(hidden))):
            layer, gain, x = hidden[index], gains[index], activations[index]
            width = len(layer.bias)
            d_sum = relu_backward(dh, activations[index + 1], 0)  # of bypass + gain * (W x + b)
            if self.slope != 1:
                d_sum *= self.slope
            if gain is None:
                dh = functional.pad(d_sum, (0, x.shape[1] - width))
                products.shrink(layer)
                continue
            dz = d_sum * gain if isinstance(gain, Tensor) else d_sum
            if index:
                dh = products.input_gradient(layer, dz)
                if spec.residual:
                    dh[:, :width].add_(d_sum)
            products.update(layer, dz, x)
        state.feed.advance(loss, size)

    def _loss_and_gradient(self, logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        spec = self.state.spec
        if spec.head_relu:
            logits.relu_()
        targets = self.one_hot.index_select(0, labels)
        if spec.loss == "cross-entropy":
            log_p = logits.log_softmax(1)
            loss = functional.nll_loss(log_p, labels)
            dz = log_p.exp_().sub_(targets).div_(len(labels))
        else:
            dz = logits - targets
            loss = dz.square().mean()
            dz *= 2 / dz.numel()
        return loss, relu_backward(dz, logits, 0) if spec.head_relu else dz
