"""The IDX format of MNIST and its relatives."""

import math
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab.errors import LabError

DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MAX_DIMENSIONS = 4
MAX_HEADER_BYTES = 4 + 4 * MAX_DIMENSIONS


def is_idx(raw: bytes) -> bool:
    return (
        len(raw) >= 4 and raw[:2] == b"\0\0" and raw[2] in DTYPES and 0 < raw[3] <= MAX_DIMENSIONS
    )


def idx_header(raw: bytes, name: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
    if not is_idx(raw):
        raise LabError(f"{name} is not an IDX file")
    if len(raw) < 4 + 4 * raw[3]:
        raise LabError(f"{name} is cut off in its header")
    shape = struct.unpack_from(f">{raw[3]}I", raw, 4)
    if 0 in shape:
        raise LabError(f"{name} is empty")
    return shape, np.dtype(DTYPES[raw[2]])


def parse_idx(raw: bytes, name: str) -> NDArray[Any]:
    """The array in an unpacked IDX file."""
    shape, dtype = idx_header(raw, name)
    start = 4 + 4 * len(shape)
    expected = start + math.prod(shape) * dtype.itemsize
    if len(raw) != expected:
        fault = "is cut off: it has less" if len(raw) < expected else "has more"
        raise LabError(f"{name} {fault} than the {expected:,} bytes that its header promises")
    return np.frombuffer(raw, dtype, offset=start).reshape(shape)
