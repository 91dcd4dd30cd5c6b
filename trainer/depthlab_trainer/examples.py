"""Examples on the device."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from depthlab.data.dataset import Dataset
from depthlab.data.shards import Examples, data_hashes
from depthlab.spec import Spec


@dataclass(frozen=True)
class Tensors:
    features: Tensor  # [example, input], as stored: pixels stay bytes
    labels: Tensor

    @classmethod
    def of(cls, examples: Examples, device: torch.device) -> "Tensors":
        labels = torch.from_numpy(examples.labels.astype(np.int64))
        return cls(torch.from_numpy(examples.features).to(device), labels.to(device))

    def first(self, count: int) -> "Tensors":
        return Tensors(self.features[:count], self.labels[:count])


@dataclass(frozen=True)
class TrainingData:
    train: Tensors
    validation: Tensors
    data_hash: str
    split_hash: str


_latest: dict[tuple[object, ...], TrainingData] = {}


def training_data(dataset: Dataset, spec: Spec, device: torch.device) -> TrainingData:
    """The runs of a study mostly share their data, so the latest stays on the device."""
    checksums = repr(dataset.manifest.pools)
    key = (checksums, spec.train_size, spec.validation_size, device)
    if key not in _latest:
        _latest.clear()
        train = dataset.examples("train", spec.train_size)
        validation = dataset.examples("validation", spec.validation_size)
        tensors = Tensors.of(train, device), Tensors.of(validation, device)
        _latest[key] = TrainingData(*tensors, *data_hashes(train, validation))
    return _latest[key]
