"""Whole epochs on real data, for comparing an engine's run with the reference's."""

from collections.abc import Iterator

import torch

from depthlab import streams
from depthlab.data.dataset import open_dataset
from depthlab.spec import Spec
from reference.model import Network


def epoch_losses(spec: Spec) -> Iterator[tuple[float, float]]:
    """Each epoch's mean training loss and the validation loss after it."""
    dataset = open_dataset(spec.dataset)
    train = dataset.examples("train", spec.train_size)
    validation = dataset.examples("validation", spec.validation_size)
    x, y = torch.tensor(train.features), torch.tensor(train.labels).long()
    network = Network(spec, dataset.manifest.inputs, len(dataset.manifest.classes))
    for epoch in range(spec.epochs):
        order = torch.tensor(streams.epoch_order(spec, epoch)).long()
        steps = zip(
            order.split(spec.batch_size),
            streams.epoch_gates(spec, epoch).tolist(),
            streams.epoch_dropout_seeds(spec, epoch).tolist(),
            strict=True,
        )
        total = sum(len(i) * network.step(x[i], y[i], kept, epoch, seed) for i, kept, seed in steps)
        logits = network.logits(torch.tensor(validation.features), [1.0] * spec.branches)
        yield (
            total / len(order),
            network.loss(logits, torch.tensor(validation.labels).long()).item(),
        )
