"""A source's examples as finished images or raw features, decoding files as they are needed."""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab.data.own.files import File
from depthlab.data.own.limits import check_limit
from depthlab.data.own.options import ChoiceError, Options, listed
from depthlab.data.own.pixels import ImageFormat, Images, as_images, choose_format
from depthlab.data.own.source import Progress, Source

FORMAT_SAMPLE = 48
BATCH_FILES = 256
BATCH_BYTES = 16_000_000
BATCH_VALUES = 1_000_000

# Files to [height, width, RGBA], upright and at most MAX_SIDE a side; None if one is unreadable.
Decoder = Callable[[Sequence[File]], Awaitable[Sequence[NDArray[np.uint8] | None]]]


@dataclass(frozen=True)
class Host:
    """All that differs between the page and the command line."""

    decode: Decoder
    progress: Progress = lambda *_: None


async def load_values(
    source: Source, rows: NDArray[np.intp] | None, options: Options, host: Host
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The finished images or raw features of some rows or of all, and which could be read."""
    count = len(source.labels)
    spread = np.unique(np.linspace(0, count - 1, FORMAT_SAMPLE).astype(int))
    if isinstance(source.values, list):
        files = source.values
        sample = await _decoded([files[row] for row in spread], options, host)
        form = choose_format([image[None] for image in sample if image is not None], options)
        check_limit("the images", count * math.prod(form.shape), "bytes of values in memory")
        wanted = files if rows is None else [files[row] for row in rows]
        return await _load_files(wanted, form, options, host)
    chosen = slice(None) if rows is None else rows
    if (images := as_images(source.values, options.shape)) is None:
        check_limit("the examples", source.values[0].size, "features")
        check_limit("the examples", 4 * source.values.size, "bytes of values in memory")
        if options.size or options.colour or options.orientation != "as-stored":
            problem = "size, colour and orientation are for images; give the shape of a row"
            raise ChoiceError("shape", problem)
        values = source.values.reshape(count, -1)[chosen]
    else:
        form = choose_format([images[spread]], options)
        check_limit("the images", count * math.prod(form.shape), "bytes of values in memory")
        values = _convert(images[chosen], form)
    return values, np.ones(len(values), bool)


async def _load_files(
    files: Sequence[File], form: ImageFormat, options: Options, host: Host
) -> tuple[Images, NDArray[np.bool_]]:
    images, usable = np.zeros((len(files), *form.shape), np.uint8), np.zeros(len(files), bool)
    for start in range(0, len(files), BATCH_FILES):
        decoded = await _decoded(files[start : start + BATCH_FILES], options, host)
        readable = [(row, each) for row, each in enumerate(decoded, start) if each is not None]
        for _, alike in groupby(readable, key=lambda pair: pair[1].shape):
            rows, batch = map(list, zip(*alike, strict=True))
            images[rows], usable[rows] = _convert(np.stack(batch), form), True
        host.progress(start + len(decoded), len(files))
    return images, usable


async def _decoded(
    files: Sequence[File], options: Options, host: Host
) -> list[NDArray[np.uint8] | None]:
    decoded: list[NDArray[np.uint8] | None] = []
    step = max(1, BATCH_BYTES // max(1, *(file.size for file in files)))
    for start in range(0, len(files), step):
        decoded += await host.decode(files[start : start + step])
    bad = [str(file) for file, image in zip(files, decoded, strict=True) if image is None]
    if bad and not options.skip_bad:
        problem = "damaged, or in a format that is not read here; JPEG and PNG always are"
        raise ChoiceError("skip_bad", f"{listed(bad, 3)}: {problem}")
    return decoded


def _convert(images: Images, form: ImageFormat) -> Images:
    result = np.empty((len(images), *form.shape), np.uint8)
    step = max(1, BATCH_VALUES // max(images[0].size, result[0].size))
    for start in range(0, len(images), step):
        result[start : start + step] = form.apply(images[start : start + step])
    return result
