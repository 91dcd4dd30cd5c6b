"""One import: read the files once, preview them under changing options, and build the dataset."""

import contextlib
import math
from collections.abc import Awaitable, Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab.data.own.arrays import is_array, read_arrays
from depthlab.data.own.columns import Column, choose_label, describe_columns
from depthlab.data.own.files import File, unpack
from depthlab.data.own.folders import IMAGE_SUFFIXES, read_folders
from depthlab.data.own.limits import check_limit
from depthlab.data.own.options import ChoiceError, Options, listed
from depthlab.data.own.pixels import ImageFormat, Images, as_images, choose_format
from depthlab.data.own.preview import Preview, make_preview, shown_rows
from depthlab.data.own.source import Progress, Source
from depthlab.data.own.split import split_source, standardize
from depthlab.data.own.table import find_layouts, read_tables
from depthlab.data.writer import dataset_files, pool_of
from depthlab.errors import LabError

# Files to [height, width, RGBA], upright and at most MAX_SIDE a side; None if one is unreadable.
Decoder = Callable[[Sequence[File]], Awaitable[Sequence[NDArray[np.uint8] | None]]]

READING_OPTIONS = ("label", "ignore", "keep", "header", "decimal", "encoding", "skip_bad")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
OTHER_FORMATS = {
    "save the sheet as CSV": (".xlsx", ".xls", ".xlsm", ".ods", ".numbers"),
    "unpack it, and give the folder": (".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz"),
    "pickle can run code, so it is never read. Save the arrays as NPZ": (
        ".pkl",
        ".pickle",
        ".pt",
        ".pth",
    ),
    "save it as CSV or NPZ": (".parquet", ".json", ".jsonl", ".h5", ".hdf5", ".mat", ".arff"),
}
FORMAT_SAMPLE = 48
BATCH_FILES = 256
BATCH_BYTES = 16_000_000
BATCH_VALUES = 1_000_000
COMPRESSION_LEVEL = 1  # level 9 takes ten times as long to save a twentieth


class Importer(contextlib.ExitStack):
    """Holds archives open until it is closed."""

    def __init__(
        self, files: Sequence[File], decode: Decoder, progress: Progress = lambda *_: None
    ) -> None:
        super().__init__()
        self.given, self.decode, self.progress = files, decode, progress
        self.columns: list[Column] = []  # of a table; known even where reading it fails
        self._files: list[File] | None = None
        self._read: tuple[list[Any], Source] | None = None

    @property
    def name(self) -> str:
        return self.given[0].path.parts[0].split(".")[0] or "dataset"

    async def preview(self, options: Options) -> Preview:
        """Decodes only the image files that it shows."""
        source = self._source(options)
        split = split_source(source, np.ones(len(source.labels), bool), options)
        rows = shown_rows(split)
        shown, usable = await self._values(source, rows, options)
        return make_preview(split, rows[usable], shown[usable], _names(source, shown), source.notes)

    async def build(self, options: Options) -> tuple[dict[str, bytes], Preview]:
        """The dataset's files, and what they hold."""
        source = self._source(options)
        values, usable = await self._values(source, None, options)
        notes = list(source.notes)
        if isinstance(source.values, list) and not usable.all():
            unread = listed(str(source.values[row]) for row in np.flatnonzero(~usable))
            notes.append(f"Left out, as they cannot be decoded: {unread}.")
        split = split_source(source, usable, options)
        rows, columns, scaling = shown_rows(split), _names(source, values), None
        preview = make_preview(split, rows, values[rows], columns, notes)
        if columns:
            values, scaling = standardize(values, split.rows["train"], columns)
        files = dataset_files(
            {pool: pool_of(values, split.labels, rows) for pool, rows in split.rows.items()},
            balanced=False,
            level=COMPRESSION_LEVEL,
            name=self.name,
            shape=preview.shape,
            classes=split.classes,
            standardization=scaling,
        )
        return files, preview

    def _source(self, options: Options) -> Source:
        key = [getattr(options, name) for name in READING_OPTIONS]
        if self._read is None or self._read[0] != key:
            self._read = None  # frees the old values first
            self._read = key, self._read_source(options)
        return self._read[1]

    def _read_source(self, options: Options) -> Source:
        files = self._files = self._files or unpack(self.given, self)
        images = [file for file in files if file.suffix in IMAGE_SUFFIXES]
        if len({file.path.parent for file in images}) > 1 and 2 * len(images) > len(files):
            used, source = images, read_folders(images)
        elif used := [
            file for file in files if file.suffix not in IMAGE_SUFFIXES and is_array(file)
        ]:
            source = read_arrays(used, options)
        elif tables := _tables(files):
            layouts = find_layouts(tables, options)
            used, first = list(layouts), next(iter(layouts.values()))
            self.columns = describe_columns(first, options)
            self.columns[choose_label(self.columns, first, options)].role = "label"
            source = read_tables(layouts, self.columns, options, self.progress)
        elif images:
            used, source = images, read_folders(images)
        else:
            raise LabError("found no IDX, NPZ or CSV file, and no images in class folders")
        if not {file.pool for file in files} <= {file.pool for file in used}:
            raise LabError("the splits must be files of the same kind")
        if unused := sorted(map(str, set(files) - set(used))):
            source.notes.append(f"Not used: {listed(unused, 3)}.")
        return source

    async def _values(
        self, source: Source, rows: NDArray[np.intp] | None, options: Options
    ) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """The finished images or raw features of some rows or of all, and which could be read."""
        count = len(source.labels)
        spread = np.unique(np.linspace(0, count - 1, FORMAT_SAMPLE).astype(int))
        if isinstance(source.values, list):
            files = source.values
            sample = await self._decoded([files[row] for row in spread], options)
            form = choose_format([image[None] for image in sample if image is not None], options)
            check_limit("the images", count * math.prod(form.shape), "bytes of values in memory")
            wanted = files if rows is None else [files[row] for row in rows]
            return await self._load_files(wanted, form, options)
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
        self, files: Sequence[File], form: ImageFormat, options: Options
    ) -> tuple[Images, NDArray[np.bool_]]:
        images, usable = np.zeros((len(files), *form.shape), np.uint8), np.zeros(len(files), bool)
        for start in range(0, len(files), BATCH_FILES):
            decoded = await self._decoded(files[start : start + BATCH_FILES], options)
            readable = [(row, each) for row, each in enumerate(decoded, start) if each is not None]
            for _, alike in groupby(readable, key=lambda pair: pair[1].shape):
                rows, batch = map(list, zip(*alike, strict=True))
                images[rows], usable[rows] = _convert(np.stack(batch), form), True
            self.progress(start + len(decoded), len(files))
        return images, usable

    async def _decoded(
        self, files: Sequence[File], options: Options
    ) -> list[NDArray[np.uint8] | None]:
        decoded: list[NDArray[np.uint8] | None] = []
        step = max(1, BATCH_BYTES // max(1, *(file.size for file in files)))
        for start in range(0, len(files), step):
            decoded += await self.decode(files[start : start + step])
        bad = [str(file) for file, image in zip(files, decoded, strict=True) if image is None]
        if bad and not options.skip_bad:
            problem = "damaged, or in a format that is not read here; JPEG and PNG always are"
            raise ChoiceError("skip_bad", f"{listed(bad, 3)}: {problem}")
        return decoded


def _tables(files: Sequence[File]) -> list[File]:
    """Files named as tables; else whatever the user gave that is of no other known kind."""
    if tables := [file for file in files if file.suffix in TABLE_SUFFIXES]:
        return tables
    for file in files:
        for advice, suffixes in OTHER_FORMATS.items():
            if file.suffix in suffixes:
                raise LabError(f"{file}: {advice}")
    alone = all(len(file.path.parts) == 1 for file in files)
    return [
        f
        for f in files
        if f.suffix in (".txt", ".data", ".dat") or (alone and f.suffix not in IMAGE_SUFFIXES)
    ]


def _names(source: Source, values: NDArray[Any]) -> list[str]:
    """The features' names. Images have none."""
    if values.ndim != 2:
        return []
    return source.columns or [f"feature {index + 1}" for index in range(values.shape[1])]


def _convert(images: Images, form: ImageFormat) -> Images:
    result = np.empty((len(images), *form.shape), np.uint8)
    step = max(1, BATCH_VALUES // max(images[0].size, result[0].size))
    for start in range(0, len(images), step):
        result[start : start + step] = form.apply(images[start : start + step])
    return result
