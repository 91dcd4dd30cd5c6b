"""Damaged input gives a LabError or the right answer, never another exception."""

import contextlib
import gzip
import hashlib
import io
import json
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from data.samples import (
    HEADER,
    Imported,
    csv_text,
    idx_bytes,
    image_bytes,
    random_images,
    table_rows,
    write,
)
from depthlab.data.dataset import Dataset, open_dataset
from depthlab.data.idx import DTYPES, parse_idx
from depthlab.data.manifest import MANIFEST_NAME, POOLS, fit_spec, parse_manifest
from depthlab.data.own.bridge import check_dataset_file
from depthlab.data.shards import unpack_shard
from depthlab.data.writer import dataset_files, pool_of, zip_files
from depthlab.errors import LabError
from depthlab.spec import parse_spec

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)
POOL = pool_of(random_images(12, 4), np.arange(12) % 2, np.arange(12))
FILES = dataset_files(
    dict.fromkeys(POOLS, POOL), balanced=True, name="t", shape=[2, 2, 1], classes=["a", "b"]
)
MANIFEST = parse_manifest(FILES[MANIFEST_NAME])
SHARD = MANIFEST.pools.train.shards[0]
JSON_VALUES = st.sampled_from([None, True, -1, 0, 1, 3, 10**30, 0.5, "", "../x", [], [0], [4], {}])


@st.composite
def damaged(draw, content, pieces=None):
    pieces = st.binary(max_size=3) if pieces is None else pieces
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        removed = draw(st.sampled_from([0, 1, 1, 2, 3, 20, len(content)]))
        content = content[:start] + draw(pieces) + content[start + removed :]
    return content


def npz_bytes():
    buffer = io.BytesIO()
    np.savez(buffer, x=random_images(12, 2), y=np.arange(12) % 2)
    return buffer.getvalue()


def npy_bytes():
    buffer = io.BytesIO()
    np.save(buffer, random_images(12, 2))
    return buffer.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@quick
@given(st.data(), st.sampled_from(sorted(DTYPES)))
def test_idx_round_trip(data, code):
    array = data.draw(hnp.arrays(DTYPES[code], hnp.array_shapes(max_dims=4, max_side=4)))
    read = parse_idx(idx_bytes(array, code), "f")
    assert (read.shape, read.tobytes()) == (array.shape, array.tobytes())


@quick
@given(damaged(idx_bytes(random_images(2, 2, 2))))
def test_damaged_idx(raw):
    with contextlib.suppress(LabError):
        assert idx_bytes(parse_idx(raw, "f"), raw[2]) == raw


@quick
@given(damaged(FILES[SHARD.file]) | damaged(zlib.decompress(FILES[SHARD.file])).map(zlib.compress))
def test_a_damaged_shard_never_gives_other_examples(packed):
    with contextlib.suppress(LabError):
        assert unpack_shard(packed, SHARD, MANIFEST).hash() == POOL.hash()


def test_a_shard_with_a_label_past_the_classes_is_refused():
    raw = zlib.decompress(FILES[SHARD.file])[:-2] + b"\x02\0"
    shard = type(SHARD)(SHARD.file, SHARD.count, 0, hashlib.sha256(raw).hexdigest())
    with pytest.raises(LabError, match="names no class"):
        unpack_shard(zlib.compress(raw), shard, MANIFEST)


@quick
@given(st.data(), JSON_VALUES)
def test_a_manifest_with_any_field_changed(data, value):
    root = node = json.loads(FILES[MANIFEST_NAME])
    while True:
        key = data.draw(st.sampled_from(list(node if isinstance(node, dict) else range(len(node)))))
        if not (node[key] and isinstance(node[key], dict | list) and data.draw(st.booleans())):
            break
        node = node[key]
    node[key] = value
    with contextlib.suppress(LabError):
        dataset = Dataset((FILES | {MANIFEST_NAME: json.dumps(root).encode()}).__getitem__)
        size = fit_spec(parse_spec(), dataset.manifest).train_size
        assert dataset.examples("train", size).hash() == POOL.hash()


@quick
@given(content=damaged(zip_files(FILES)))
def test_a_damaged_dataset_file(folder, content):
    with contextlib.suppress(LabError):
        dataset = open_dataset(str(write(folder / "d.dlab", content)))
        assert dataset.examples("test", 12).hash() == POOL.hash()


@quick
@given(damaged(zip_files(FILES)))
def test_a_damaged_dataset_file_dropped_on_the_page(content):
    with contextlib.suppress(LabError):
        assert check_dataset_file("d.dlab", content).files == FILES


def imports_or_is_refused(*paths):
    with contextlib.suppress(LabError):
        assert np.isfinite(Imported(*paths).everything.features).all()


@quick
@given(
    content=damaged(
        csv_text([HEADER, *table_rows(12)]).encode(),
        st.text(',;\t"\n\r .-e9#a\0', max_size=3).map(str.encode) | st.binary(max_size=1),
    )
)
def test_a_damaged_table(folder, content):
    imports_or_is_refused(write(folder / "t.csv", content))


@quick
@given(content=damaged(gzip.compress(idx_bytes(random_images(12, 2, 2)), mtime=0)))
def test_damaged_idx_under_gzip(folder, content):
    labels = write(folder / "labels-idx1-ubyte", idx_bytes(np.arange(12, dtype=np.uint8) % 2))
    imports_or_is_refused(write(folder / "images-idx3-ubyte.gz", content), labels)


@settings(quick, max_examples=60)
@given(content=damaged(zip_files({f"{n % 2}/{n}.png": image_bytes([[n]]) for n in range(8)})))
def test_a_damaged_zip_of_images(folder, content):
    imports_or_is_refused(write(folder / "images.zip", content))


@quick
@given(content=damaged(npz_bytes()))
def test_a_damaged_npz(folder, content):
    imports_or_is_refused(write(folder / "a.npz", content))


@quick
@given(content=damaged(npy_bytes(), st.text("(),'<U019-Of", max_size=2).map(str.encode)))
def test_a_damaged_npy(folder, content):
    np.save(folder / "y.npy", np.arange(12) % 2)
    imports_or_is_refused(write(folder / "x.npy", content), folder / "y.npy")
