"""Turning pools of examples into a dataset's files."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from itertools import count, pairwise, takewhile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from depthlab.data.manifest import DATASET_FORMAT, MANIFEST_NAME, Manifest, Pool, PoolName, Pools
from depthlab.data.shards import Examples, pack_shard


def pool_of(features: NDArray[Any], labels: NDArray[Any], rows: NDArray[np.intp]) -> Examples:
    """The given rows of a source, in that order."""
    return Examples(
        rows.astype(np.uint32),
        np.arange(len(rows), dtype=np.uint32),
        features[rows].reshape(len(rows), -1),
        labels[rows].astype(np.uint16),
    )


def rank_in_class(labels: NDArray[Any]) -> NDArray[np.intp]:
    """For each example, how many of its class come before it."""
    by_class = np.argsort(labels, kind="stable")
    ranks = np.empty(len(labels), np.intp)
    ranks[by_class] = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return ranks


def stored_order(labels: NDArray[np.uint16], *, balanced: bool) -> NDArray[np.intp]:
    """An order in which every prefix is a fair subset.

    It has the same number of each class if `balanced`, otherwise the pool's own proportions.
    """
    ranks = rank_in_class(labels)
    return np.lexsort((labels, ranks if balanced else ranks / np.bincount(labels)[labels]))


def dataset_files(
    pools: Mapping[PoolName, Examples], *, balanced: bool, level: int = 9, **described: Any
) -> dict[str, bytes]:
    """The manifest and shards, by file name. `described` holds the manifest's other fields."""
    files: dict[str, bytes] = {}
    entries: dict[str, Pool] = {}
    classes = len(described["classes"])
    for name, examples in pools.items():
        order, shards = stored_order(examples.labels, balanced=balanced), []
        for start, end in pairwise(_shard_boundaries(len(examples))):
            shard, packed = pack_shard(name, examples[order[start:end]], level)
            files[shard.file] = packed
            shards.append(shard)
        rarest = int(np.bincount(examples.labels, minlength=classes).min())
        step, largest = (classes, classes * rarest) if balanced else (1, len(examples))
        entries[name] = Pool(len(examples), step, largest, shards)
    described["dtype"] = pools["train"].features.dtype.name
    manifest = Manifest(format=DATASET_FORMAT, pools=Pools(**entries), **described)
    return files | {MANIFEST_NAME: msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"}


def zip_files(files: Mapping[str, bytes]) -> bytes:
    """A dataset file. It holds no date and no trace of the system that wrote it."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, files[name])
    return buffer.getvalue()


def write_folder(files: Mapping[str, bytes], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("*.shard"):
        stale.unlink()
    for name, content in files.items():
        (folder / name).write_bytes(content)


def _shard_boundaries(size: int) -> Iterator[int]:
    # Small at first, so that a short run fetches little.
    yield from (edge for edge in (0, 1000, 2000, 4000, 5000) if edge < size)
    yield from takewhile(lambda edge: edge < size, count(10_000, 10_000))
    yield size
