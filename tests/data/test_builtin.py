import hashlib

import numpy as np
import pytest
import torch

from data.samples import idx_bytes
from depthlab.data.dataset import Dataset, open_dataset
from depthlab.data.manifest import MANIFEST_NAME, POOLS, fit_spec
from depthlab.data.mnist import COMPACT_SIZES, FASHION_MNIST, FILES, MNIST, idx_dataset_files
from depthlab.data.published import SPLIT_SEED, split_permutation
from depthlab.data.shards import concatenate
from depthlab.errors import LabError
from depthlab.paths import DATASETS
from depthlab.spec import Spec, parse_spec

ORIGINAL_SHA256 = [
    "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
]
INDEX_SHA256 = {
    ("train", 50_000): "1083febc455815d0a5d7e9a387b9744d8b456a344b7088c7a9ca1235dade5fdf",
    ("validation", 10_000): "90bec5b643d05f06c9863616b685340f4bdb8a5647dbd51ecf30523f138d9b98",
    ("train", 10_000): "36e48b4dc4c95197ddc8a6be35b175e33bb60b2036551ec53b6f4056e4583d26",
    ("validation", 2000): "31ee12927d60d9cfd329b5ddea744807b71f2e2269e1c3b0e0fc31c16b409151",
    ("test", 2000): "1de7eb5a1a9ab238b202259aac15721e306ae962292c62fc3ccae77471d60a35",
}


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture(scope="module")
def originals():
    """MNIST's four IDX files, put together again from the committed shards."""
    mnist = open_dataset("mnist")
    train, validation, test = (mnist.examples(p, mnist.manifest.pool(p).size) for p in POOLS)
    files = []
    for examples in (concatenate([train, validation]), test):
        ordered = examples[np.argsort(examples.indices)]
        files.append(idx_bytes(ordered.features.reshape(-1, 28, 28)))
        files.append(idx_bytes(ordered.labels.astype(np.uint8)))
    return dict(zip(FILES, files, strict=True))


@pytest.fixture
def folder(originals, tmp_path):
    for name, content in originals.items():
        (tmp_path / name.replace("-idx", ".idx")).write_bytes(content)
    return tmp_path


def test_shards_reassemble_to_the_original_files(originals):
    assert list(map(sha256, originals.values())) == ORIGINAL_SHA256


@pytest.mark.parametrize(("pool", "size"), INDEX_SHA256)
def test_selections_are_those_of_the_published_study(pool, size):
    mnist = open_dataset("mnist")
    dtype = "<i8" if size == mnist.manifest.pool(pool).size else "<u4"
    assert sha256(mnist.examples(pool, size).indices.astype(dtype)) == INDEX_SHA256[pool, size]


@pytest.mark.parametrize("count", [2, 50_000, 60_000])
def test_the_split_is_torch_randperm(count):
    expected = torch.randperm(count, generator=torch.Generator().manual_seed(SPLIT_SEED))
    assert split_permutation(count).tolist() == expected.tolist()


def test_a_rebuild_is_byte_for_byte_the_same(folder):
    committed = {path.name: sha256(path.read_bytes()) for path in (DATASETS / "mnist").iterdir()}
    rebuilt = idx_dataset_files(MNIST, folder)
    assert {name: sha256(content) for name, content in rebuilt.items()} == committed


def test_a_compact_dataset_gives_the_subsets_of_the_whole(folder):
    compact = Dataset(idx_dataset_files(MNIST, folder, sizes=COMPACT_SIZES, level=1).__getitem__)
    whole = open_dataset("mnist")
    for pool, largest in COMPACT_SIZES.items():
        for size in (30, largest):
            assert compact.examples(pool, size).hash() == whole.examples(pool, size).hash()


def test_other_files_than_the_originals_are_refused(folder):
    with pytest.raises(LabError, match="is not Fashion-MNIST's train-images"):
        idx_dataset_files(FASHION_MNIST, folder)
    with pytest.raises(LabError, match="has no train-images"):
        idx_dataset_files(MNIST, folder / "nowhere")


def test_the_defaults_fetch_at_most_one_and_a_half_megabytes():
    mnist, fetched = open_dataset("mnist"), [MANIFEST_NAME]
    read = mnist.read_file
    mnist.read_file = lambda name: fetched.append(name) or read(name)
    sizes = [getattr(Spec(), f"{pool}_size") for pool in POOLS]
    assert [len(mnist.examples(*pair)) for pair in zip(POOLS, sizes, strict=True)] == sizes
    assert sum(len(read(name)) for name in fetched) <= 1_500_000


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist"])
def test_every_offered_size_is_balanced(name):
    dataset = open_dataset(name)
    for pool in POOLS:
        largest = dataset.manifest.pool(pool).largest_subset
        assert dataset.examples(pool, largest).labels.tolist() == list(range(10)) * (largest // 10)
    with pytest.raises(LabError, match="train_size: choose a multiple of 10"):
        fit_spec(parse_spec(train_size=1234), dataset.manifest)


def test_fashion_mnist_is_compact_credited_and_free_of_overlap():
    fashion = open_dataset("fashion-mnist")
    assert [fashion.manifest.pool(pool).size for pool in POOLS] == [5000, 2000, 5000]
    assert fashion.manifest.classes[-1] == "Ankle boot"
    assert "Zalando" in fashion.manifest.credit
    assert "Zalando" in (DATASETS / "fashion-mnist" / "LICENSE").read_text()
    train, validation = fashion.examples("train", 5000), fashion.examples("validation", 2000)
    assert train.indices[0] in split_permutation(60_000)[:100]
    assert len({*train.indices, *validation.indices}) == 7000
