"""The eager path: autograd on the plain module. Every other path is checked against it."""

import torch

from depthlab_trainer.model import mean_loss
from depthlab_trainer.steps.state import Mask, Step


class EagerStep(Step):
    def __call__(self, kept: Mask, size: int) -> None:
        state, spec = self.state, self.state.spec
        batch = state.feed.batch(size)
        with torch.enable_grad():
            logits = state.network(batch.features, state.gains(kept), batch.units)
            loss = mean_loss(spec, logits, batch.labels)
        gradients = torch.autograd.grad(loss, list(state.network.parameters()), allow_unused=True)
        for layer, weight, bias in zip(state.layers, gradients[::2], gradients[1::2], strict=True):
            if weight is not None:  # a dropped branch has no gradient
                layer.momentum.mul_(spec.momentum)
                layer.weight_momentum.add_(weight)
                layer.bias_momentum.add_(bias)
                layer.parameters.sub_(layer.momentum, alpha=layer.lr)
        if spec.shrinkage:
            state.weights.mul_(1 - spec.shrinkage)
        state.feed.advance(loss.detach(), size)
