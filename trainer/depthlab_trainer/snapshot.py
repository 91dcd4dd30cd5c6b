"""A run between two epochs: all that is needed to go on to the same result.

The file is a NumPy .npz, whose checksums show damage, with a JSON header. It holds no pickle.
"""

import io
import zipfile
from dataclasses import dataclass

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from depthlab.errors import LabError
from depthlab.record import Record

SNAPSHOT_FORMAT = 1


class _Header(Struct):
    format: int
    epoch: int = 0
    record: msgspec.Raw = msgspec.Raw()


@dataclass(frozen=True)
class Snapshot:
    epoch: int  # how many have ended
    record: Record  # so far
    weights: NDArray[np.float32]
    momentum: NDArray[np.float32]
    selected: NDArray[np.float32]

    def encode(self) -> bytes:
        record = msgspec.Raw(msgspec.json.encode(self.record))
        header = msgspec.json.encode(_Header(SNAPSHOT_FORMAT, self.epoch, record))
        file = io.BytesIO()
        np.savez(
            file,
            header=np.frombuffer(header, np.uint8),
            weights=self.weights,
            momentum=self.momentum,
            selected=self.selected,
        )
        return file.getvalue()


def decode_snapshot(content: bytes) -> Snapshot:
    try:
        arrays = np.lib.npyio.NpzFile(io.BytesIO(content))
        header = msgspec.json.decode(arrays["header"].tobytes(), type=_Header)
        if header.format == SNAPSHOT_FORMAT:
            record = msgspec.json.decode(header.record, type=Record)
            state = arrays["weights"], arrays["momentum"], arrays["selected"]
            return Snapshot(header.epoch, record, *state)
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError, RuntimeError) as error:
        raise LabError(f"it is damaged ({error})") from None
    raise LabError(f"it has format {header.format}, and this release reads {SNAPSHOT_FORMAT}")
