"""The seeded, stratified split, and standardisation on its training part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab import streams
from depthlab.data.manifest import POOLS, PoolName, Standardization
from depthlab.data.own.options import ChoiceError, Options, listed, quoted
from depthlab.data.own.source import Source
from depthlab.data.writer import rank_in_class
from depthlab.errors import LabError

TRAIN, VALIDATION, TEST = range(len(POOLS))


@dataclass(frozen=True)
class Split:
    rows: dict[PoolName, NDArray[np.intp]]  # of the source, in pool order
    labels: NDArray[np.intp]  # of every row of the source, into `classes`
    classes: list[str]
    notes: list[str]


def split_source(source: Source, usable: NDArray[np.bool_], options: Options) -> Split:
    """Keep the splits that the files supply, and take the others from each class's share."""
    pools = source.pools.copy()
    if not (pools == TRAIN).any():  # a lone test.csv is all the data there is
        pools[pools == pools.min()] = TRAIN
    shares = {TEST: options.test_share, VALIDATION: options.validation_share}
    supplied = [pool for pool in shares if (pools[usable] == pool).any()]
    notes = [f"The {POOLS[pool]} split is the one you supplied." for pool in supplied]
    shares = {pool: share for pool, share in shares.items() if pool not in supplied}

    counts = np.bincount(source.labels[usable & (pools == TRAIN)], minlength=len(source.classes))
    common = counts > len(shares)
    if not common.all():
        notes.append(_rare_classes(source.classes, counts, len(shares) + 1, options))
    order = np.argsort(streams.outputs(options.seed, 0, len(pools)), kind="stable")
    order = order[(usable & common[source.labels])[order]]

    candidates = order[pools[order] == TRAIN]
    labels = source.labels[candidates]
    ranks, taken = rank_in_class(labels), np.zeros_like(counts)
    for later, (pool, share) in zip(range(len(shares), 0, -1), shares.items(), strict=True):
        size = np.maximum(1, np.minimum(np.rint(counts * share), counts - taken - later))
        pools[candidates[(ranks >= taken[labels]) & (ranks < (taken + size)[labels])]] = pool
        taken += size.astype(taken.dtype)
    rows = {name: order[pools[order] == pool] for pool, name in enumerate(POOLS)}
    if empty := [name for name in POOLS if not len(rows[name])]:
        raise LabError(f"the {empty[0]} split has no example of the classes in training")
    classes = [name for name, kept in zip(source.classes, common, strict=True) if kept]
    return Split(rows, (np.cumsum(common) - 1)[source.labels], classes, notes)


def standardize(
    values: NDArray[Any], train_rows: NDArray[np.intp], columns: Sequence[str]
) -> tuple[NDArray[np.float32], Standardization]:
    """Zero mean and unit SD on the training rows. A column that is constant there keeps scale 1."""
    result = np.empty(values.shape, np.float32)
    means, scales = np.empty((2, len(columns)))
    step = max(1, 4_000_000 // len(values))  # columns at a time, to bound the float64 copies
    for start in range(0, len(columns), step):
        part = slice(start, start + step)
        block = values[:, part].astype(np.float64)
        train = block[train_rows]
        with np.errstate(all="ignore"):
            constant = train.min(axis=0) == train.max(axis=0)
            means[part] = np.where(constant, train[0], train.mean(axis=0))
            scales[part] = np.where(constant, 1, train.std(axis=0))
            result[:, part] = (block - means[part]) / scales[part]
    if not (finite := np.isfinite(result).all(axis=0) & np.isfinite(scales)).all():
        name = quoted(columns[int(finite.argmin())])
        raise LabError(f"column {name} has values too large or too small to standardise")
    return result, Standardization(list(columns), means.tolist(), scales.tolist())


def _rare_classes(
    classes: Sequence[str], counts: NDArray[np.intp], needed: int, options: Options
) -> str:
    pairs = zip(classes, counts, strict=True)
    rare = listed(f"{quoted(name)} has {count}" for name, count in pairs if count < needed)
    problem = f"each class needs {needed} or more examples outside any supplied test split"
    if (counts >= needed).sum() < 2:
        raise LabError(f"{problem}, but {rare}. Are these the labels?")
    if not options.skip_rare:
        raise ChoiceError("skip_rare", f"{problem}, but {rare}")
    return f"Classes left out for too few examples: {rare}."
