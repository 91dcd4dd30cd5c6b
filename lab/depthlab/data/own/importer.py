"""One import: read the files once, preview them under changing options, and build the dataset."""

import contextlib
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab.data.own.arrays import is_array, read_arrays
from depthlab.data.own.columns import Column, choose_label, describe_columns
from depthlab.data.own.files import File, unpack
from depthlab.data.own.folders import IMAGE_SUFFIXES, read_folders
from depthlab.data.own.options import Options, listed
from depthlab.data.own.preview import Preview, make_preview, shown_rows
from depthlab.data.own.source import Source
from depthlab.data.own.split import split_source, standardize
from depthlab.data.own.table import find_layouts, read_tables
from depthlab.data.own.values import Host, load_values
from depthlab.data.writer import dataset_files, pool_of
from depthlab.errors import LabError
from depthlab.studies.results import RESULTS_MARKS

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
COMPRESSION_LEVEL = 1  # level 9 takes ten times as long to save a twentieth


class Importer(contextlib.ExitStack):
    """Holds archives open until it is closed."""

    def __init__(self, files: Sequence[File]) -> None:
        super().__init__()
        self.given = files
        self.columns: list[Column] = []  # of a table; known even where reading it fails
        self._files: list[File] | None = None
        self._read: tuple[list[Any], Source] | None = None

    @property
    def name(self) -> str:
        """The given file's or folder's; of several, the words that all their names begin with."""
        stems = {file.path.parts[0].split(".")[0] for file in self.given if not file.pool}
        places = zip(*(re.split("([-_ ])", stem) for stem in stems), strict=False)
        shared = takewhile(lambda words: len(set(words)) == 1, places)
        return "".join(words[0] for words in shared).rstrip("-_ ") or "dataset"

    async def preview(self, options: Options, host: Host) -> Preview:
        """Decodes only the image files that it shows."""
        source = self._source(options, host)
        split = split_source(source, np.ones(len(source.labels), bool), options)
        rows = shown_rows(split)
        shown, usable = await load_values(source, rows, options, host)
        return make_preview(split, rows[usable], shown[usable], _names(source, shown), source.notes)

    async def build(self, options: Options, host: Host) -> tuple[dict[str, bytes], Preview]:
        """The dataset's files, and what they hold."""
        source = self._source(options, host)
        values, usable = await load_values(source, None, options, host)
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

    def _source(self, options: Options, host: Host) -> Source:
        key = [getattr(options, name) for name in READING_OPTIONS]
        if self._read is None or self._read[0] != key:
            self._read = None  # frees the old values first
            self._read = key, self._read_source(options, host)
        return self._read[1]

    def _read_source(self, options: Options, host: Host) -> Source:
        files = self._files = self._files or unpack(self.given, self)
        if {file.path.name for file in files}.issuperset(RESULTS_MARKS):
            raise LabError(
                "these are a study's results, not a dataset: give them to Import files… "
                "in the page's Runs tab, or unpacked to depthlab analyze"
            )
        images = [file for file in files if file.suffix in IMAGE_SUFFIXES]
        if len(images) > 5 and 3 * len(images) > len(files):  # else they only illustrate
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
            source = read_tables(layouts, self.columns, options, host.progress)
        elif images:
            used, source = images, read_folders(images)
        else:
            raise LabError("found no IDX, NPZ or CSV file, and no images in class folders")
        if not {file.pool for file in files} <= {file.pool for file in used}:
            raise LabError("the splits must be files of the same kind")
        if unused := sorted(map(str, set(files) - set(used))):
            source.notes.append(f"Not used: {listed(unused, 3)}.")
        return source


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
