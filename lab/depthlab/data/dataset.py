"""Reading a dataset: a built-in folder, or a dataset file, which is a zip of such a folder."""

import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from depthlab.data.manifest import MANIFEST_NAME, PoolName, parse_manifest
from depthlab.data.shards import Examples, concatenate, unpack_shard
from depthlab.errors import LabError
from depthlab.paths import DATASETS

MAX_MEMBER_BYTES = 2**31
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)


class Dataset:
    def __init__(self, read_file: Callable[[str], bytes]) -> None:
        self.read_file = read_file
        self.manifest = parse_manifest(read_file(MANIFEST_NAME))

    def examples(self, name: PoolName, size: int) -> Examples:
        """The first `size` stored examples; or the whole pool, in pool order."""
        pool = self.manifest.pool(name)
        parts: list[Examples] = []
        for shard in pool.shards:
            if sum(map(len, parts)) < size:
                parts.append(unpack_shard(self.read_file(shard.file), shard, self.manifest))
        stored = concatenate(parts)
        return stored[np.argsort(stored.positions)] if size == pool.size else stored[:size]


def builtin_datasets() -> list[str]:
    return sorted(path.parent.name for path in DATASETS.glob(f"*/{MANIFEST_NAME}"))


def open_dataset(name: str) -> Dataset:
    """Open what a spec's `dataset` names."""
    if name in builtin_datasets():
        return Dataset(lambda file: (DATASETS / name / file).read_bytes())
    if not Path(name).is_file():
        builtin = ", ".join(builtin_datasets())
        raise LabError(f"dataset: {name} is neither built in ({builtin}) nor a dataset file")
    return Dataset(partial(_read_member, name))


def _read_member(path: str, file: str) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo(file).file_size > MAX_MEMBER_BYTES:
                raise ValueError(f"{file} is larger than any shard can be")
            return archive.read(file)
    except ZIP_ERRORS as error:
        raise LabError(f"dataset: {path} is not a file made by `depthlab data`: {error}") from None
