"""The examples that all entrants of a row train on."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab.bench.suites import Row
from depthlab.data.dataset import open_dataset
from depthlab.spec import Spec, parse_spec

EXAMPLES = 4000
MADE_UP_CLASSES = 10


@dataclass(frozen=True)
class Workload:
    spec: Spec
    features: NDArray[Any]
    labels: NDArray[np.uint16]
    classes: int

    def flops(self, evaluated: int | None) -> float:
        """Of the matrix products in a mean training step, or in evaluating that many examples."""
        widths = (self.features.shape[1], *self.spec.hidden, self.classes)
        products = [2 * before * after for before, after in pairwise(widths)]
        if evaluated:
            return evaluated * sum(products)
        # The stem needs no gradient for its input.
        passes = [2, *(3 * (1 - p) for p in self.spec.drop), 3]
        return self.spec.batch_size * float(np.dot(products, passes))


def workload_of(row: Row) -> Workload:
    spec = parse_spec(row.fields)
    count = EXAMPLES - EXAMPLES % spec.batch_size
    if row.data in ("dense-images", "table"):
        random = np.random.default_rng(0)
        labels = random.integers(MADE_UP_CLASSES, size=count, dtype=np.uint16)
        # Each class has its own mean, so that there is something to learn.
        inputs = 30 if row.data == "table" else 3072
        means = random.standard_normal((MADE_UP_CLASSES, inputs))
        values = (0.2 * means[labels] + random.standard_normal((count, inputs))).astype(np.float32)
        pixels = np.clip(128 + 40 * values, 1, 255).astype(np.uint8)
        return Workload(spec, values if row.data == "table" else pixels, labels, MADE_UP_CLASSES)
    dataset = open_dataset(row.data)
    examples = dataset.examples("train", EXAMPLES)[:count]
    return Workload(spec, examples.features, examples.labels, len(dataset.manifest.classes))
