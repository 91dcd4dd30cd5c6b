"""An import as the page calls it, from web/ui/own/session.ts. One interpreter holds one import."""

import hashlib
import io
import zipfile
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from depthlab.data.manifest import MANIFEST_NAME, POOLS, parse_manifest
from depthlab.data.own.columns import Column
from depthlab.data.own.files import DAMAGE, File
from depthlab.data.own.importer import Importer
from depthlab.data.own.limits import check_limit
from depthlab.data.own.options import ChoiceError, parse_options
from depthlab.data.own.preview import Preview
from depthlab.data.own.source import Progress
from depthlab.data.own.values import Host
from depthlab.data.shards import unpack_shard
from depthlab.errors import LabError

# Takes each image's bytes, or its number among the given files. Gives [height, width, RGBA].
PageDecoder = Callable[[list[bytes | int]], Awaitable[list[tuple[int, int, bytes] | None]]]


class Built(Struct):
    name: str  # ends in a hash, so that it never comes to mean other data in a run or a link
    files: dict[str, bytes]


class Report(Struct, kw_only=True):
    columns: list[Column]
    preview: Preview | None = None
    built: Built | None = None
    problem: str = ""
    option: str = ""  # the one that can settle the problem


_importer = Importer([])
_in_page: dict[object, int] = {}


def warm_up() -> None:
    """Calling this loads the module, while the user is still choosing a file."""


def begin(given: list[dict[str, Any]]) -> None:
    """Image files come without their content: the page reads each only to decode it."""
    global _importer, _in_page
    files = [
        File(
            PurePosixPath(each["path"]),
            each["size"],
            partial(io.BytesIO, each["content"] or b""),
            each["pool"],
        )
        for each in given
    ]
    _in_page = {files[n].opener: n for n, each in enumerate(given) if each["content"] is None}
    _importer = Importer(files)


async def report(
    fields: dict[str, Any], build: bool, decode: PageDecoder, progress: Progress
) -> Report:
    async def decode_images(images: Sequence[File]) -> list[NDArray[np.uint8] | None]:
        sent = [_in_page[f.opener] if f.opener in _in_page else f.head(f.size) for f in images]
        return [
            np.frombuffer(image[2], np.uint8).reshape(image[0], image[1], 4) if image else None
            for image in await decode(sent)
        ]

    importer, host = _importer, Host(decode_images, progress)
    try:
        options = parse_options(fields)
        if not build:
            preview = await importer.preview(options, host)
            return Report(preview=preview, columns=importer.columns)
        files, preview = await importer.build(options, host)
        built = _built(importer.name, files)
        return Report(preview=preview, columns=importer.columns, built=built)
    except LabError as error:
        option = error.option if isinstance(error, ChoiceError) else ""
        return Report(columns=importer.columns, problem=str(error), option=option)


def check_dataset_file(name: str, content: bytes) -> Built:
    """A file made earlier, with every shard held against its checksum."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_limit(
                name, sum(entry.file_size for entry in archive.infolist()), "unpacked bytes"
            )
            files = {MANIFEST_NAME: archive.read(MANIFEST_NAME)}
            manifest = parse_manifest(files[MANIFEST_NAME])
            for shard in (shard for pool in POOLS for shard in manifest.pool(pool).shards):
                files[shard.file] = archive.read(shard.file)
                unpack_shard(files[shard.file], shard, manifest)
    except LabError:
        raise
    except (*DAMAGE, KeyError, ValueError) as error:
        raise LabError(f"{name} is not a whole dataset file: {error}") from None
    return _built(PurePosixPath(name).stem, files)


def _built(stem: str, files: dict[str, bytes]) -> Built:
    digest = hashlib.sha256(files[MANIFEST_NAME]).hexdigest()[:6]
    return Built(f"{stem.removesuffix(f'-{digest}')}-{digest}.dlab", files)
