"""The work of `depthlab data`: a published dataset or the user's files, to one dataset file."""

import asyncio
import zipfile
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from depthlab.data.cifar import cifar_files, is_cifar_copy
from depthlab.data.dataset import open_dataset
from depthlab.data.manifest import MANIFEST_NAME, parse_manifest
from depthlab.data.mnist import FASHION_MNIST, MNIST, idx_dataset_files
from depthlab.data.own.files import local_files
from depthlab.data.own.importer import COMPRESSION_LEVEL, Importer
from depthlab.data.own.options import Options
from depthlab.data.own.pillow_decoder import decode_images
from depthlab.data.own.terminal import describe, print_preview, usage
from depthlab.data.own.values import Host
from depthlab.data.writer import zip_files
from depthlab.errors import LabError

IDX_DATASETS = {"mnist": MNIST, "fashion-mnist": FASHION_MNIST}
CIFAR_NAMES = ("cifar10", "cifar-10")


def prepare(
    sources: Sequence[Path],
    tests: Sequence[Path],
    copy: Path | None,
    options: Options,
    out: Path | None,
) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    if out:
        _check_destination(out)
    first = sources[0]
    if _is_dataset_file(first):
        if out:
            raise LabError(f"{first} is a dataset file already")
        manifest = open_dataset(str(first)).manifest
        print(describe(manifest.shape, len(manifest.classes)), usage(manifest, first), sep="\n")
        return
    name = str(first).lower()
    # A folder called mnist is the user's own, unless --from says otherwise.
    if is_cifar_copy(first) or (
        name in (*IDX_DATASETS, *CIFAR_NAMES) and (copy or not first.exists())
    ):
        if options != Options() or tests or sources[1:]:
            raise LabError(f"{first} has a fixed form and split; it takes only --from and --out")
        if not out:
            raise LabError(f"name the file to write, as in --out {first.name}.dlab")
        if name in IDX_DATASETS:
            files = idx_dataset_files(IDX_DATASETS[name], copy, level=COMPRESSION_LEVEL)
        else:
            local = copy or (first if first.exists() else None)
            files = cifar_files(local, level=COMPRESSION_LEVEL)
    elif copy:
        raise LabError("--from goes with mnist, fashion-mnist or cifar10")
    else:
        given = [file for source in sources for file in local_files(source)]
        given += [file for test in tests for file in local_files(test, "test")]
        host = Host(decode_images)
        with Importer(given) as importer:
            if not out:
                print_preview(asyncio.run(importer.preview(options, host)), console)
                print("\nNothing was written. Add --out FILE.dlab to keep this dataset.")
                return
            files, preview = asyncio.run(importer.build(options, host))
        print_preview(preview, console)
    partial = out.with_name(f".{out.name}.part")
    partial.write_bytes(zip_files(files))
    partial.replace(out)
    print(f"\nWrote {out} ({out.stat().st_size:,} bytes).")
    print(usage(parse_manifest(files[MANIFEST_NAME]), out))


def _is_dataset_file(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (OSError, zipfile.BadZipFile, ValueError, NotImplementedError):
        return False
    return MANIFEST_NAME in names and any(name.endswith(".shard") for name in names)


def _check_destination(out: Path) -> None:
    if out.exists() and not _is_dataset_file(out) and (out.is_dir() or out.stat().st_size):
        raise LabError(f"{out} exists and is not a dataset file; choose another name")
    out.parent.mkdir(parents=True, exist_ok=True)
