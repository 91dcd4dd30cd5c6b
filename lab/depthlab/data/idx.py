"""The IDX format of MNIST and its relatives."""

import math
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab.errors import LabError

DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def parse_idx(raw: bytes, name: str) -> NDArray[Any]:
    """The array in an unpacked IDX file."""
    if len(raw) < 4 or raw[:2] != b"\0\0" or raw[2] not in DTYPES or not 1 <= raw[3] <= 4:
        raise LabError(f"{name} is not an IDX file")
    dtype, start = np.dtype(DTYPES[raw[2]]), 4 + 4 * raw[3]
    if len(raw) < start:
        raise LabError(f"{name} is cut off in its header")
    shape = struct.unpack_from(f">{raw[3]}I", raw, 4)
    expected = start + math.prod(shape) * dtype.itemsize
    if 0 in shape:
        raise LabError(f"{name} is empty")
    if len(raw) != expected:
        raise LabError(f"{name} has {len(raw):,} bytes, but its header promises {expected:,}")
    return np.frombuffer(raw, dtype, offset=start).reshape(shape)
