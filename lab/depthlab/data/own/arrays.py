"""Reading examples and labels from IDX files, and from the arrays of NPZ and NPY files."""

import hashlib
import math
import tokenize
from collections import defaultdict
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from depthlab.data.idx import MAX_HEADER_BYTES, idx_header, is_idx, parse_idx
from depthlab.data.manifest import POOLS, PoolName
from depthlab.data.mnist import FASHION_MNIST
from depthlab.data.own.files import File, pool_of_file, words
from depthlab.data.own.limits import check_limit
from depthlab.data.own.options import ChoiceError, Options, listed
from depthlab.data.own.source import Source, number_classes, pool_numbers
from depthlab.errors import LabError

EXAMPLE_WORDS = {"x", "image", "images", "img", "imgs", "data", "features", "inputs", "pixels"}
LABEL_WORDS = {"y", "label", "labels", "target", "targets"}
CLASS_NAMES = {"classes", "class_names", "classnames", "label_names", "target_names"}
COLUMN_NAMES = {"columns", "feature_names"}

Array = NDArray[Any]


def is_array(file: File) -> bool:
    named_so = "idx" in file.path.name.lower() or "ubyte" in file.path.name.lower()
    return file.suffix == ".npy" or ((named_so or not file.suffix) and is_idx(file.head(4)))


def read_arrays(files: Sequence[File], options: Options) -> Source:
    check_limit("the arrays", sum(map(_array_bytes, files)), "bytes of values in memory")
    arrays = {file: _read_array(file) for file in files}
    class_names, columns = (_take_names(arrays, names) for names in (CLASS_NAMES, COLUMN_NAMES))
    groups: dict[PoolName, dict[File, Array]] = defaultdict(dict)
    for file, array in arrays.items():
        groups[pool_of_file(file) or "train"][file] = array
    pools = [pool for pool in POOLS if pool in groups]
    notes: list[str] = []
    pairs = [_examples_and_labels(groups[pool], options, notes) for pool in pools]
    if len(shapes := {examples.shape[1:] for examples, _ in pairs}) != 1:
        raise LabError(f"the splits must hold examples of one shape, not {sorted(shapes)}")
    counts = [len(labels) for _, labels in pairs]
    check_limit("the arrays", sum(counts), "examples")
    values, raw_labels = (np.concatenate(parts) for parts in zip(*pairs, strict=True))
    labels, classes = _classes(raw_labels, class_names or _known_classes(files))
    if any("emnist" in str(file).lower() for file in files):
        notes.append("EMNIST stores its images transposed. Check the orientation.")
    named = columns if columns and len(columns) == values[0].size else None
    return Source(values, labels, classes, pool_numbers(pools, counts), named, notes)


def _npy_header(stream: IO[bytes], file: File) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    try:
        newer = npy.read_magic(stream) > (1, 0)
        header = (npy.read_array_header_2_0 if newer else npy.read_array_header_1_0)(stream)
    except (ValueError, SyntaxError, TypeError, tokenize.TokenError) as error:
        raise LabError(f"{file} is not a NumPy array: {error}") from None
    if header[2].hasobject:
        raise LabError(
            f"{file} holds Python objects, which only pickle can read, and pickle can run code. "
            "Save it as numbers, or as text with .astype(str)"
        )
    if header[2].kind not in "biufUS" or not header[2].itemsize or min(header[0], default=1) < 1:
        raise LabError(f"{file} must hold numbers or text, not {header[2]} of shape {header[0]}")
    return header


def _array_bytes(file: File) -> int:
    if file.suffix != ".npy":
        shape, dtype = idx_header(file.head(MAX_HEADER_BYTES), str(file))
    else:
        with file.open() as stream:
            shape, _, dtype = _npy_header(stream, file)
    return math.prod(shape) * dtype.itemsize


def _read_array(file: File) -> Array:
    size = _array_bytes(file)
    if file.suffix != ".npy":
        return parse_idx(file.head(size + MAX_HEADER_BYTES + 1), str(file))
    with file.open() as stream:
        shape, fortran, dtype = _npy_header(stream, file)
        raw = stream.read(size + 1)
    if len(raw) != size:
        raise LabError(f"{file} does not hold the {size:,} bytes that its header promises")
    array = np.frombuffer(raw, dtype).reshape(shape, order="F" if fortran else "C")
    return np.strings.decode(array, errors="replace") if dtype.kind == "S" else array


def _take_names(arrays: dict[File, Array], stems: set[str]) -> list[str] | None:
    for file, array in arrays.items():
        if file.path.stem.lower() in stems and array.ndim == 1 and len(set(array)) == len(array):
            return [str(name) for name in arrays.pop(file)]
    return None


def _examples_and_labels(
    arrays: dict[File, Array], options: Options, notes: list[str]
) -> tuple[Array, Array]:
    def named(among: set[str]) -> list[File]:
        return [file for file in arrays if among & set(words(file.path.name))]

    label_files = named(LABEL_WORDS) or [f for f, a in arrays.items() if a.squeeze().ndim == 1]
    others = [f for f, array in arrays.items() if f not in label_files and array.ndim]
    example_files = [file for file in named(EXAMPLE_WORDS) if file in others] or others
    if len(label_files) != 1 or len(example_files) != 1:
        found = listed(f"{file.path.name} {array.shape}" for file, array in arrays.items())
        raise LabError(
            "each split needs one array of examples and one of labels, with names such as "
            f"x_train and y_train, or train-images and train-labels. Found: {found}"
        )
    (example_file,), (label_file,) = example_files, label_files
    if unused := [str(file) for file in arrays if file not in (example_file, label_file)]:
        notes.append(f"Not used: {listed(unused)}.")
    examples, labels = arrays[example_file], _label_vector(arrays[label_file], label_file)
    if examples.dtype.kind == "U":
        raise LabError(f"{example_file} holds text, not numbers")
    if len(examples) != len(labels):
        counts = f"{len(examples):,} examples, but {label_file} has {len(labels):,} labels"
        raise LabError(f"{example_file} has {counts}")
    complete = _complete(examples, example_file, options) & _complete(labels, label_file, options)
    if not complete.all():
        notes.append(f"Left out {np.sum(~complete):,} rows of {example_file} with missing values.")
        return examples[complete], labels[complete]
    return examples, labels


def _label_vector(labels: Array, file: File) -> Array:
    if labels.ndim and labels.size == max(labels.shape):
        return labels.ravel()
    numeric = labels.ndim == 2 and labels.dtype.kind != "U"
    if numeric and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        return np.asarray(labels.argmax(axis=1))
    raise LabError(f"{file} must hold one label or one-hot row per example, not {labels.shape}")


def _complete(array: Array, file: File, options: Options) -> NDArray[np.bool_]:
    if array.dtype.kind != "f":
        return np.ones(len(array), bool)
    finite = np.isfinite(array).reshape(len(array), -1)
    if not options.skip_bad and not finite.all():
        row, column = divmod(int(finite.argmin()), finite.shape[1])
        where = f"{file}, row {row + 1}, column {column + 1} (counting from 1)"
        raise ChoiceError("skip_bad", f"{where}: the value is missing or infinite")
    return np.asarray(finite.all(axis=1))


def _classes(raw: Array, class_names: Sequence[str] | None) -> tuple[NDArray[np.intp], list[str]]:
    distinct, codes = np.unique(raw, return_inverse=True)
    check_limit("the labels", len(distinct), "classes")
    labels, classes = number_classes([str(value) for value in distinct], codes)
    if class_names and all(name.isdecimal() and int(name) < len(class_names) for name in classes):
        return labels, [class_names[int(name)] for name in classes]
    return labels, classes


def _known_classes(files: Sequence[File]) -> Sequence[str] | None:
    """IDX files hold no class names, but we know Fashion-MNIST's label files."""
    digests = {hashlib.sha256(file.head(100_000)).hexdigest() for file in files}
    return FASHION_MNIST.classes if digests & set(FASHION_MNIST.sha256) else None
