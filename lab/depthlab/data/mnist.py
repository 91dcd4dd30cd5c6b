"""MNIST and Fashion-MNIST, from their four original IDX files."""

import gzip
import hashlib
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from depthlab.data.idx import parse_idx
from depthlab.data.manifest import PoolName
from depthlab.data.published import published_pools
from depthlab.data.writer import dataset_files, stored_order
from depthlab.errors import LabError

FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
VALIDATION_POOL = 10_000
COMPACT_SIZES: dict[PoolName, int] = {"train": 5000, "validation": 2000, "test": 5000}


@dataclass(frozen=True)
class IdxDataset:
    name: str
    credit: str
    classes: tuple[str, ...]
    mirrors: tuple[str, ...]
    sha256: tuple[str, ...]  # of each of FILES, unpacked
    download_md5: tuple[str, ...]  # of the mirrors' gzip files, as torchvision lists them


MNIST = IdxDataset(
    name="MNIST",
    credit="MNIST, by Yann LeCun, Corinna Cortes and Christopher J. C. Burges. CC BY-SA 3.0.",
    classes=tuple("0123456789"),
    mirrors=(
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
    ),
    sha256=(
        "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
        "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
        "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
        "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
    ),
    download_md5=(
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    ),
)
FASHION_MNIST = IdxDataset(
    name="Fashion-MNIST",
    credit="Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf. "
    "Copyright 2017 Zalando SE, MIT licence.",
    classes=(
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    ),
    mirrors=(
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    ),
    sha256=(
        "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
        "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
        "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
        "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
    ),
    download_md5=(
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    ),
)


def idx_dataset_files(
    dataset: IdxDataset,
    folder: Path | None,
    *,
    sizes: Mapping[PoolName, int] | None = None,
    level: int = 9,
) -> dict[str, bytes]:
    """The dataset's files, from a folder of originals or else from a download.

    With `sizes`, each pool is what a spec of that size would take from the whole dataset.
    """
    images, labels, test_images, test_labels = (
        parse_idx(_original(dataset, index, folder), name) for index, name in enumerate(FILES)
    )
    pools = published_pools((images, labels), (test_images, test_labels), VALIDATION_POOL)
    for name, size in (sizes or {}).items():
        subset = pools[name][stored_order(pools[name].labels, balanced=True)[:size]]
        pools[name] = replace(subset, positions=np.arange(size, dtype=np.uint32))
    return dataset_files(
        pools,
        balanced=True,
        level=level,
        name=dataset.name,
        credit=dataset.credit,
        shape=[28, 28, 1],
        classes=list(dataset.classes),
        sources=dict(zip(FILES, dataset.sha256, strict=True)),
    )


def _original(dataset: IdxDataset, index: int, folder: Path | None) -> bytes:
    name = FILES[index]
    if folder is None:
        from depthlab.data.download import download  # the page's Python has no pooch

        path = download(f"{name}.gz", f"md5:{dataset.download_md5[index]}", dataset.mirrors)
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
    if hashlib.sha256(raw).hexdigest() != dataset.sha256[index]:
        raise LabError(f"{path} is not {dataset.name}'s {name}: its SHA-256 differs")
    return raw
