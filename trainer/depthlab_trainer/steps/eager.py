"""The eager path: autograd on the plain module. Every other path is checked against it."""

import torch
from torch import Tensor

from depthlab_trainer.model import mean_loss
from depthlab_trainer.steps.state import Mask, State, Step


def gradients(state: State, kept: Mask, size: int) -> tuple[Tensor, list[tuple[Tensor, ...]]]:
    """The next batch's loss, and per layer the gradients of (W, b), or () where it is dropped."""
    batch = state.feed.batch(size)
    with torch.enable_grad():
        logits = state.network(batch.features, state.gains(kept), batch.units)
        loss = mean_loss(state.spec, logits, batch.labels)
    flat = torch.autograd.grad(loss, list(state.network.parameters()), allow_unused=True)
    pairs = zip(flat[::2], flat[1::2], strict=True)
    return loss.detach(), [() if pair[0] is None else pair for pair in pairs]


class EagerStep(Step):
    def __call__(self, kept: Mask, size: int) -> None:
        state, spec = self.state, self.state.spec
        loss, layer_gradients = gradients(state, kept, size)
        for layer, pair in zip(state.layers, layer_gradients, strict=True):
            parameters = (layer.weight, layer.weight_momentum), (layer.bias, layer.bias_momentum)
            for (w, v), gradient in zip(parameters, pair, strict=False):
                torch.add(gradient, v, alpha=spec.momentum, out=v)
                w.sub_(v, alpha=layer.lr)
        if spec.shrinkage:
            state.weights.mul_(1 - spec.shrinkage)
        state.feed.advance(loss, size)
