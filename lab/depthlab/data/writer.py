"""Turning pools of examples into a dataset's files."""

from collections.abc import Iterator, Mapping
from itertools import count, pairwise, takewhile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from depthlab.data.manifest import DATASET_FORMAT, MANIFEST_NAME, Manifest, Pool, PoolName, Pools
from depthlab.data.shards import Examples, pack_shard


def dataset_files(
    pools: Mapping[PoolName, Examples], *, balanced: bool, level: int = 9, **described: Any
) -> dict[str, bytes]:
    """The manifest and shards, by file name. `described` holds the manifest's other fields.

    Examples are stored so that every prefix is a fair subset: with the same number of each
    class if `balanced`, otherwise with the classes in the pool's own proportions.
    """
    files: dict[str, bytes] = {}
    entries: dict[str, Pool] = {}
    classes = len(described["classes"])
    for name, examples in pools.items():
        counts = np.bincount(examples.labels, minlength=classes)
        rank_in_class = np.empty(len(examples))
        for label in range(classes):
            rank_in_class[examples.labels == label] = np.arange(counts[label])
        turn = rank_in_class if balanced else rank_in_class / counts[examples.labels]
        stored_order = np.lexsort((examples.labels, turn))
        shards = []
        for start, end in pairwise(_shard_boundaries(len(examples))):
            shard, packed = pack_shard(name, examples[stored_order[start:end]], level)
            files[shard.file] = packed
            shards.append(shard)
        step, largest = (classes, classes * int(counts.min())) if balanced else (1, len(examples))
        entries[name] = Pool(len(examples), step, largest, shards)
    dtype = pools["train"].features.dtype.name
    manifest = Manifest(format=DATASET_FORMAT, dtype=dtype, pools=Pools(**entries), **described)
    return files | {MANIFEST_NAME: msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"}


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
