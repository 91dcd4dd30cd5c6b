"""CIFAR-10, from its official binary version. The Python version is a pickle, and is never read."""

import hashlib
import tarfile
from pathlib import Path, PurePosixPath

import numpy as np

from depthlab.data.download import download
from depthlab.data.published import Labelled, published_pools
from depthlab.data.writer import dataset_files
from depthlab.errors import LabError

CREDIT = (
    "CIFAR-10, by Alex Krizhevsky, Vinod Nair and Geoffrey Hinton. "
    "Learning Multiple Layers of Features from Tiny Images, Alex Krizhevsky, 2009."
)
CLASSES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]
ARCHIVE = "cifar-10-binary.tar.gz"
ARCHIVE_SHA256 = "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"
MIRRORS = ("https://www.cs.toronto.edu/~kriz/", "https://cave.cs.toronto.edu/kriz/")
BATCHES = (*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin")
BATCH_RECORDS = 10_000
SIDE = 32
RECORD_BYTES = 1 + 3 * SIDE * SIDE  # the label, then the red, green and blue planes


def is_cifar_copy(path: Path) -> bool:
    return path.name == ARCHIVE or _batch_folder(path) is not None


def cifar_files(copy: Path | None, *, level: int = 9) -> dict[str, bytes]:
    """The dataset's files, from the archive or its unpacked folder, or else from a download."""
    copy = copy or download(ARCHIVE, f"sha256:{ARCHIVE_SHA256}", MIRRORS)
    if folder := _batch_folder(copy):
        batches = {name: (folder / name).read_bytes() for name in BATCHES}
    else:
        batches = _archive_batches(copy / ARCHIVE if copy.is_dir() else copy)
    train, test = _records(batches, BATCHES[:-1]), _records(batches, BATCHES[-1:])
    return dataset_files(
        published_pools(train, test, validation=len(train[1]) // 10),
        balanced=True,
        level=level,
        name="CIFAR-10",
        credit=CREDIT,
        shape=[SIDE, SIDE, 3],
        classes=CLASSES,
        sources={name: hashlib.sha256(batches[name]).hexdigest() for name in BATCHES},
    )


def _batch_folder(path: Path) -> Path | None:
    folders = (path, path / "cifar-10-batches-bin")
    return next((folder for folder in folders if (folder / BATCHES[0]).is_file()), None)


def _archive_batches(path: Path) -> dict[str, bytes]:
    wanted = f"CIFAR-10's binary version ({ARCHIVE}, or its .bin files)"
    if not path.is_file():
        raise LabError(f"{path} does not exist; give {wanted}")
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != ARCHIVE_SHA256:
            raise LabError(f"{path} is not {wanted}: its SHA-256 differs")
    with tarfile.open(path) as archive:
        return {
            name: content.read()
            for member in archive
            if (name := PurePosixPath(member.name).name) in BATCHES
            and (content := archive.extractfile(member))
        }


def _records(batches: dict[str, bytes], names: tuple[str, ...]) -> Labelled:
    for name in names:
        if (size := len(batches[name])) != BATCH_RECORDS * RECORD_BYTES:
            raise LabError(f"{name} has {size:,} bytes, not {BATCH_RECORDS * RECORD_BYTES:,}")
    joined = b"".join(batches[name] for name in names)
    records = np.frombuffer(joined, np.uint8).reshape(-1, RECORD_BYTES)
    if np.bincount(records[:, 0]).tolist() != [len(records) // len(CLASSES)] * len(CLASSES):
        raise LabError(f"{', '.join(names)}: the labels are not CIFAR-10's ten equal classes")
    return records[:, 1:].reshape(-1, 3, SIDE, SIDE).transpose(0, 2, 3, 1), records[:, 0]
