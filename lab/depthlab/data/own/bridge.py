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
from depthlab.data.shards import unpack_shard
from depthlab.data.writer import zip_files
from depthlab.errors import LabError

# Takes each image's bytes, or its number among the given files. Gives [height, width, RGBA].
PageDecoder = Callable[[list[bytes | int]], Awaitable[list[tuple[int, int, bytes] | None]]]


class Built(Struct):
    """A dataset file. Its members are not compressed again, so the page can slice them out."""

    name: str
    content: bytes
    sha256: str  # of the manifest, which holds the hashes of all else
    members: dict[str, tuple[int, int]]  # start and end


class Report(Struct, kw_only=True):
    columns: list[Column]
    preview: Preview | None = None
    built: Built | None = None
    problem: str = ""
    option: str = ""  # the one that can settle the problem


_imports: list[Importer] = []


def begin(given: list[dict[str, Any]], decode: PageDecoder, progress: Progress) -> None:
    """Image files come without their content: the page reads each only to decode it."""
    files = [
        File(
            PurePosixPath(each["path"]),
            each["size"],
            partial(io.BytesIO, each["content"] or b""),
            each["pool"],
        )
        for each in given
    ]
    in_page = {files[n].opener: n for n, each in enumerate(given) if each["content"] is None}

    async def decode_images(images: Sequence[File]) -> list[NDArray[np.uint8] | None]:
        sent = [in_page[f.opener] if f.opener in in_page else f.head(f.size) for f in images]
        return [
            np.frombuffer(image[2], np.uint8).reshape(image[0], image[1], 4) if image else None
            for image in await decode(sent)
        ]

    _imports[:] = [Importer(files, decode_images, progress)]


def warm_up() -> None:
    """Calling this loads the module, while the user is still choosing a file."""


async def report(fields: dict[str, Any], build: bool) -> Report:
    (importer,) = _imports
    try:
        options = parse_options(fields)
        if not build:
            preview = await importer.preview(options)
            return Report(preview=preview, columns=importer.columns)
        files, preview = await importer.build(options)
        built = _built(f"{importer.name}.dlab", files)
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
    return _built(name, files)


def _built(name: str, files: dict[str, bytes]) -> Built:
    content, members = zip_files(files), {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for entry in archive.infolist():
            start = entry.header_offset + len(entry.FileHeader())
            members[entry.filename] = (start, start + entry.file_size)
    return Built(name, content, hashlib.sha256(files[MANIFEST_NAME]).hexdigest(), members)
