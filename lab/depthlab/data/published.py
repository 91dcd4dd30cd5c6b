"""What the published datasets share: one seeded split, and subsets with equal classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab.data.manifest import PoolName
from depthlab.data.shards import Examples
from depthlab.data.writer import pool_of

SPLIT_SEED = 20260909

Labelled = tuple[NDArray[Any], NDArray[Any]]  # images, labels


def split_permutation(count: int) -> NDArray[np.intp]:
    """`torch.randperm(count)` under SPLIT_SEED: Fisher-Yates on raw Mersenne Twister outputs."""
    draws = np.random.RandomState(SPLIT_SEED).randint(0, 2**32, count - 1, dtype=np.uint32)
    order = list(range(count))
    for i, draw in enumerate(draws.tolist()):
        j = i + draw % (count - i)
        order[i], order[j] = order[j], order[i]
    return np.array(order)


def published_pools(train: Labelled, test: Labelled, validation: int) -> dict[PoolName, Examples]:
    """The official test set, and the official training set less `validation` examples."""
    split = split_permutation(len(train[1]))
    return {
        "train": pool_of(*train, split[:-validation]),
        "validation": pool_of(*train, split[-validation:]),
        "test": pool_of(*test, np.arange(len(test[1]))),
    }
