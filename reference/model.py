"""The protocol's network in plain PyTorch: autograd, torch.optim.SGD, and nothing tuned."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from depthlab import streams
from depthlab.spec import Spec


def raw_form(spec: Spec, fan_in: int, readout: bool) -> tuple[float, float, float]:
    """(sigma, g, c): a layer computes g (w x + b), from N(0, sigma^2), at rate lr * c.

    Engines know only a scale and a rate, so parity with these forms proves that reduction.
    """
    name = spec.parameterization
    a = 1.0 if name in ("ntp", "ntp-lr") else math.sqrt(max(spec.hidden))
    q = 1 / fan_in if readout else a**2 / fan_in
    if name in ("ntp", "mfp"):
        return 1.0, math.sqrt(q) / a, a**2
    if name in ("ntp-lr", "mup-lr"):
        return math.sqrt(q) / a, 1.0, q
    return 1 / a, math.sqrt(q), 1.0


class Layer(nn.Module):
    def __init__(self, values: Tensor, fan_in: int, multiplier: float, rate: float) -> None:
        super().__init__()
        width = len(values) // (fan_in + 1)
        self.weight = nn.Parameter(values[:-width].reshape(width, fan_in).float())
        self.bias = nn.Parameter(values[-width:].float())
        self.multiplier, self.rate = multiplier, rate

    def forward(self, x: Tensor) -> Tensor:
        return self.multiplier * functional.linear(x, self.weight, self.bias)


class Network:
    def __init__(self, spec: Spec, inputs: int, classes: int) -> None:
        self.spec, self.classes = spec, classes
        self.layers = _initial_layers(spec, self.fan_ins(inputs), (*spec.hidden, classes))
        groups = [{"params": each.parameters(), "lr": spec.lr * each.rate} for each in self.layers]
        self.optimizer = torch.optim.SGD(groups, momentum=spec.momentum)

    def fan_ins(self, inputs: int) -> list[int]:
        return [inputs, *self.spec.hidden]

    def logits(
        self, features: Tensor, gains: Sequence[float | None], dropout_seed: int | None = None
    ) -> Tensor:
        """`gains` holds None for a branch that is left out."""
        spec = self.spec
        stem, *branches, head = self.layers
        kept_units = None
        if spec.unit_dropout and dropout_seed is not None:
            kept = torch.from_numpy(streams.kept_units(spec, dropout_seed, len(features)))
            kept_units = iter(kept.split(list(spec.hidden), dim=1))

        def activate(z: Tensor) -> Tensor:
            h = z.relu() if spec.parameterization == "standard" else math.sqrt(2) * z.relu()
            return h * next(kept_units) / (1 - spec.unit_dropout) if kept_units else h

        as_is = features.is_floating_point() or spec.raw_pixels
        h = activate(stem(features.float() if as_is else features / 255))
        for branch, gain in zip(branches, gains, strict=True):
            bypass = h[:, : len(branch.bias)]
            if not spec.residual:
                h = activate(branch(h))
            elif gain is None:
                h = activate(bypass)
            else:
                h = activate(bypass + gain * branch(h))
        z: Tensor = head(h)
        return z.relu() if spec.head_relu else z

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        if self.spec.loss == "cross-entropy":
            return functional.cross_entropy(logits, labels)
        return functional.mse_loss(logits, functional.one_hot(labels, self.classes).float())

    def training_gains(self, kept: Sequence[bool], epoch: int) -> list[float | None]:
        spec = self.spec
        left = 1 - epoch / max(1, spec.epochs - 1) if spec.drop_schedule == "decreasing" else 1
        return [1 / (1 - p * left) if k else None for p, k in zip(spec.drop, kept, strict=True)]

    def step(
        self, features: Tensor, labels: Tensor, kept: Sequence[bool], epoch: int, dropout_seed: int
    ) -> float:
        # A dropped branch is left with no gradient, so SGD passes over it and its momentum.
        self.optimizer.zero_grad(set_to_none=True)
        logits = self.logits(features, self.training_gains(kept, epoch), dropout_seed)
        loss = self.loss(logits, labels)
        loss.backward()
        self.optimizer.step()
        with torch.no_grad():
            for parameter, _ in self._parameters():
                parameter *= 1 - self.spec.shrinkage
        return loss.item()

    # Engines hold W = g w. Gradients and momentum with respect to W are those for w, over g.

    def weights(self) -> Tensor:
        return torch.cat([(p.detach() * g).flatten() for p, g in self._parameters()])

    def gradient(self) -> Tensor:
        return self._per_effective_weight([p.grad for p, _ in self._parameters()])

    def momentum(self) -> Tensor:
        state = self.optimizer.state
        buffers = [state[p].get("momentum_buffer") for p, _ in self._parameters()]
        return self._per_effective_weight(buffers)

    def _parameters(self) -> list[tuple[Tensor, float]]:
        return [(p, layer.multiplier) for layer in self.layers for p in layer.parameters()]

    def _per_effective_weight(self, tensors: Sequence[Tensor | None]) -> Tensor:
        pairs = zip(tensors, self._parameters(), strict=True)
        parts = [torch.zeros_like(p) if t is None else t / g for t, (p, g) in pairs]
        return torch.cat([part.flatten() for part in parts])


def _initial_layers(spec: Spec, fan_ins: Sequence[int], widths: Sequence[int]) -> list[Layer]:
    sizes = [(fan_in + 1) * width for fan_in, width in zip(fan_ins, widths, strict=True)]
    if spec.parameterization == "standard":
        draws = torch.from_numpy(streams.uniforms(spec.seed, 0, sum(sizes))).split(sizes)
        pairs = zip(draws, fan_ins, strict=True)
        return [Layer((2 * u - 1) / math.sqrt(fan_in), fan_in, 1.0, 1.0) for u, fan_in in pairs]
    layers = []
    draws = torch.from_numpy(streams.normals(spec.seed, sum(sizes))).split(sizes)
    for index, (z, fan_in) in enumerate(zip(draws, fan_ins, strict=True)):
        sigma, g, c = raw_form(spec, fan_in, readout=index == len(sizes) - 1)
        layers.append(Layer(sigma * z, fan_in, g, c))
    return layers
