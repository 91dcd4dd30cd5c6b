"""Examples in memory, and their bytes in a shard."""

import hashlib
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab.data.manifest import DATASET_FORMAT, Manifest, Shard
from depthlab.errors import LabError

HEADER = struct.Struct("<4sII")  # magic, format, count
MAGIC = b"DLSH"


@dataclass(frozen=True)
class Examples:
    indices: NDArray[np.uint32]  # in the original file
    positions: NDArray[np.uint32]  # in the pool
    features: NDArray[Any]  # [example, input], uint8 or float32
    labels: NDArray[np.uint16]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Examples":
        return Examples(*(column[rows] for column in self.columns()))

    def columns(self) -> tuple[NDArray[Any], ...]:
        return self.indices, self.positions, self.features, self.labels

    def hash(self) -> str:
        digest = hashlib.sha256(np.ascontiguousarray(self.features).data)
        digest.update(self.labels.tobytes())
        return digest.hexdigest()


def concatenate(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*(part.columns() for part in parts), strict=True)))


def data_hashes(train: Examples, validation: Examples) -> tuple[str, str]:
    """A record's `data` and `split` hashes."""
    data = hashlib.sha256((train.hash() + validation.hash()).encode())
    split = hashlib.sha256(train.indices.tobytes() + validation.indices.tobytes())
    return data.hexdigest(), split.hexdigest()


def pack_shard(pool: str, examples: Examples, level: int) -> tuple[Shard, bytes]:
    header = HEADER.pack(MAGIC, DATASET_FORMAT, len(examples))
    raw = b"".join([header, *(column.tobytes() for column in examples.columns())])
    digest, packed = hashlib.sha256(raw).hexdigest(), zlib.compress(raw, level)
    return Shard(f"{pool}-{digest[:16]}.shard", len(examples), len(packed), digest), packed


def unpack_shard(packed: bytes, shard: Shard, manifest: Manifest) -> Examples:
    count, dtype = shard.count, np.dtype(manifest.dtype)
    sizes = [4 * count, 4 * count, count * manifest.inputs * dtype.itemsize, 2 * count]
    expected = HEADER.size + sum(sizes)
    try:
        raw = zlib.decompressobj().decompress(packed, expected + 1)
    except zlib.error as error:
        raise LabError(f"{shard.file} is damaged: {error}") from None
    if len(raw) != expected or hashlib.sha256(raw).hexdigest() != shard.sha256:
        raise LabError(f"{shard.file} is damaged: it does not match its checksum")
    body = np.frombuffer(raw, np.uint8, offset=HEADER.size)
    indices, positions, features, labels = np.split(body, np.cumsum(sizes)[:-1])
    examples = Examples(
        indices.view("<u4"),
        positions.view("<u4"),
        features.view(dtype).reshape(count, -1),
        labels.view("<u2"),
    )
    if examples.labels.max() >= len(manifest.classes):
        raise LabError(f"{shard.file} holds a label that names no class")
    return examples
