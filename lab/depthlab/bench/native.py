"""The benchmark's network in native PyTorch: autograd and fused SGD. Only where it is installed."""

import os
import time

import torch
from torch.nn import functional

from depthlab import network, streams
from depthlab.bench.workload import Workload


class NativeContender:
    bytes = None

    def __init__(self, workload: Workload, threads: bool) -> None:
        spec = workload.spec
        self._threads = (os.cpu_count() or 1) if threads else 1
        self.device = f"PyTorch {torch.__version__}"
        layers = network.layers(spec, workload.features.shape[1], workload.classes)
        values = torch.from_numpy(streams.initial_weights(spec, layers))
        self._layers = []
        for layer, part in zip(layers, values.split([n.parameters for n in layers]), strict=True):
            weight, bias = part[: -layer.shape[0]].view(layer.shape), part[-layer.shape[0] :]
            self._layers.append((weight.clone().requires_grad_(), bias.clone().requires_grad_()))
        parameters = [tensor for pair in self._layers for tensor in pair]
        self._optimizer = torch.optim.SGD(parameters, spec.lr, spec.momentum, fused=True)
        self._x = torch.tensor(workload.features) / 255
        labels = torch.tensor(workload.labels).long()
        self._batches = list(
            zip(self._x.split(spec.batch_size), labels.split(spec.batch_size), strict=True)
        )

    def _logits(self, x: torch.Tensor) -> torch.Tensor:
        stem, *branches, head = self._layers
        h = functional.linear(x, *stem).relu()
        for weight, bias in branches:
            h = (h[:, : len(bias)] + functional.linear(h, weight, bias)).relu()
        return functional.linear(h, *head)

    async def train(self, first: int, count: int) -> tuple[float, float]:
        torch.set_num_threads(self._threads)
        began = time.perf_counter()
        for step in range(first, first + count):
            x, labels = self._batches[step % len(self._batches)]
            self._optimizer.zero_grad()
            loss = functional.cross_entropy(self._logits(x), labels)
            loss.backward()
            self._optimizer.step()
        return 1000 * (time.perf_counter() - began), loss.item()

    async def evaluate(self, examples: int, repeats: int) -> float:
        torch.set_num_threads(self._threads)
        began = time.perf_counter()
        with torch.no_grad():
            for _ in range(repeats):
                self._logits(self._x[:examples])
        return 1000 * (time.perf_counter() - began)
