"""Building the committed MNIST shards from the four original IDX files."""

import gzip
import hashlib
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from depthlab.data.download import download
from depthlab.data.idx import parse_idx
from depthlab.data.shards import Examples
from depthlab.data.writer import dataset_files
from depthlab.errors import LabError

CREDIT = "MNIST, by Yann LeCun, Corinna Cortes and Christopher J. C. Burges. CC BY-SA 3.0."
MIRRORS = (
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "https://storage.googleapis.com/cvdf-datasets/mnist/",
)
UNPACKED_SHA256 = {
    "train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}
# Of the mirrors' gzip files, as torchvision lists them.
DOWNLOAD_MD5 = {
    "train-images-idx3-ubyte": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte": "ec29112dd5afa0611ce80d1b7f02629c",
}
SPLIT_SEED = 20260909
TRAIN_POOL = 50_000


def split_permutation(count: int) -> NDArray[np.intp]:
    """`torch.randperm(count)` under SPLIT_SEED: Fisher-Yates on raw Mersenne Twister outputs."""
    draws = np.random.RandomState(SPLIT_SEED).randint(0, 2**32, count - 1, dtype=np.uint32)
    order = list(range(count))
    for i, draw in enumerate(draws.tolist()):
        j = i + draw % (count - i)
        order[i], order[j] = order[j], order[i]
    return np.array(order)


def mnist_files(folder: Path | None, mirrors: Sequence[str] = MIRRORS) -> dict[str, bytes]:
    """The dataset's files, from a folder of originals or else from a download."""
    images, labels, test_images, test_labels = (
        parse_idx(_original(name, folder, mirrors), name) for name in UNPACKED_SHA256
    )

    def pool(
        images: NDArray[np.uint8], labels: NDArray[np.uint8], rows: NDArray[np.intp]
    ) -> Examples:
        positions = np.arange(len(rows), dtype=np.uint32)
        features = images[rows].reshape(len(rows), -1)
        return Examples(rows.astype(np.uint32), positions, features, labels[rows].astype(np.uint16))

    split = split_permutation(len(labels))
    return dataset_files(
        {
            "train": pool(images, labels, split[:TRAIN_POOL]),
            "validation": pool(images, labels, split[TRAIN_POOL:]),
            "test": pool(test_images, test_labels, np.arange(len(test_labels))),
        },
        balanced=True,
        name="MNIST",
        credit=CREDIT,
        shape=[28, 28, 1],
        classes=[str(digit) for digit in range(10)],
        sources=UNPACKED_SHA256,
    )


def _original(name: str, folder: Path | None, mirrors: Sequence[str]) -> bytes:
    if folder is None:
        path = download(f"{name}.gz", f"md5:{DOWNLOAD_MD5[name]}", mirrors)
    else:
        found = [p for p in sorted(folder.glob(f"{name.replace('-idx', '?idx')}*")) if p.is_file()]
        if not found:
            raise LabError(f"{folder} has no {name} or {name}.gz")
        path = found[0]
    raw = path.read_bytes()
    try:
        raw = gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw
    except (OSError, EOFError, zlib.error) as error:
        raise LabError(f"{path} is damaged: {error}") from None
    if hashlib.sha256(raw).hexdigest() != UNPACKED_SHA256[name]:
        raise LabError(f"{path} is not the original {name}: its SHA-256 differs")
    return raw
