import gzip

import numpy as np
import pytest

from data.samples import Imported, idx_bytes, random_images, write, write_zip
from depthlab.errors import LabError

IMAGES, LABELS = random_images(60, 6, 8), np.arange(60, dtype=np.uint8) % 3
IDX = {
    "train-images-idx3-ubyte": idx_bytes(IMAGES[:45]),
    "train-labels-idx1-ubyte": idx_bytes(LABELS[:45]),
    "t10k-images-idx3-ubyte": idx_bytes(IMAGES[45:]),
    "t10k-labels-idx1-ubyte": idx_bytes(LABELS[45:]),
}


@pytest.fixture
def load(tmp_path):
    def load(options=None, **arrays):
        np.savez_compressed(tmp_path / "a.npz", **arrays)
        return Imported(tmp_path / "a.npz", **(options or {}))

    return load


@pytest.mark.parametrize(
    "saved",
    [
        lambda name, raw: {name: raw},
        lambda name, raw: {name.replace("-idx", ".idx"): raw},
        lambda name, raw: {f"{name}.gz": gzip.compress(raw)},
        lambda name, raw: {name: gzip.compress(raw)},
        lambda name, raw: {f"{name}.gz": raw},
        lambda name, raw: {name: raw, f"{name}.gz": gzip.compress(raw)},
    ],
    ids=["plain", "dots", "gzip", "gzip unnamed", "unpacked on the way", "both, as torchvision"],
)
def test_idx_files_however_named_and_packed_are_the_same_data(tmp_path, saved):
    members = {n: c for name, raw in IDX.items() for n, c in saved(name, raw).items()}
    paths = [write(tmp_path / "set" / name, content) for name, content in members.items()]
    for given in ([tmp_path / "set"], paths, [write_zip(tmp_path / "set.zip", members)]):
        loaded = Imported(*given)
        assert np.array_equal(loaded.images[..., 0], IMAGES)
        assert loaded.everything.labels.tolist() == LABELS.tolist()
        assert sorted(loaded.pool("test").indices) == list(range(45, 60))


def test_emnist_letters_have_26_classes_and_can_be_transposed(tmp_path):
    images, labels = random_images(104, 28, 28), np.arange(104, dtype=np.uint8) % 26 + 1
    write(tmp_path / "emnist-letters-train-images-idx3-ubyte", idx_bytes(images.swapaxes(1, 2)))
    write(tmp_path / "emnist-letters-train-labels-idx1-ubyte", idx_bytes(labels))
    write(tmp_path / "emnist-letters-mapping.txt", "1 65 97\n2 66 98\n")
    stored, turned = Imported(tmp_path), Imported(tmp_path, orientation="transpose")
    assert stored.manifest.classes == [str(number) for number in range(1, 27)]
    assert "transposed" in stored.notes
    assert np.array_equal(turned.images[..., 0], images)
    first = turned.pool("train").indices[turned.pool("train").labels == 0][0]
    assert turned.preview.examples[0].pixels == images[first].tobytes()


@pytest.mark.parametrize(
    "arrays",
    [
        {"x": IMAGES, "y": LABELS},
        {"arr_0": IMAGES, "arr_1": LABELS.astype(float)},
        {"images": IMAGES[:, None] / 255, "labels": LABELS[:, None]},
        {"X": np.asfortranarray(IMAGES.astype(">i4")), "Y": np.eye(3)[LABELS]},
        {
            "x_train": IMAGES[:45],
            "y_train": LABELS[:45],
            "xtest": IMAGES[45:],
            "testY": LABELS[45:],
        },
    ],
    ids=["plain", "unnamed", "channels first", "one-hot", "split"],
)
def test_npz_conventions(load, arrays):
    loaded = load(**arrays)
    assert np.array_equal(loaded.images[..., 0], IMAGES)
    assert loaded.labels == list(map(str, LABELS))


def test_names_of_classes_and_features_are_kept(load):
    values = np.random.default_rng(0).normal(5, 3, (60, 2))
    loaded = load(data=values, target=LABELS, target_names=list("zyx"), feature_names=["a", "b"])
    assert loaded.labels[:3] == ["z", "y", "x"]
    assert loaded.manifest.standardization.columns == ["a", "b"]
    np.testing.assert_allclose(loaded.raw, values, atol=1e-5)
    assert load(x=values, y=np.array([b"b", b"a"] * 30)).labels[:2] == ["b", "a"]


@pytest.mark.parametrize("planes", [False, True])
def test_flat_colour_rows_are_read_in_their_own_channel_order(load, planes):
    images = np.broadcast_to(random_images(60, 1, 1, 3), (60, 8, 8, 3))
    rows = (images.transpose(0, 3, 1, 2) if planes else images).reshape(60, -1)
    assert np.array_equal(load(x=rows, y=LABELS).images, images)


def test_a_pickle_in_an_npz_is_never_loaded(load, tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    with pytest.raises(LabError, match="only pickle can read"):
        load(x=IMAGES, y=np.array([Marker()] * 60))
    assert not (tmp_path / "unpickled").exists()


def test_a_missing_value_is_named_and_can_be_left_out(load):
    values = np.random.default_rng(0).normal(size=(60, 4))
    values[6, 2] = np.nan
    with pytest.raises(LabError, match=r"x\.npy, row 7, column 3"):
        load(x=values, y=LABELS)
    assert len(load({"skip_bad": True}, x=values, y=LABELS).labels) == 59


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": IMAGES}, "one array of examples and one of labels"),
        ({"x": IMAGES, "y": LABELS[:50]}, "60 examples, but .* has 50 labels"),
        ({"x": IMAGES, "y": np.ones((60, 3))}, "one label or one-hot row"),
        ({"x": IMAGES, "y": LABELS * 0}, "at least two are needed"),
        ({"x": IMAGES, "y": LABELS, "x_test": IMAGES[:, 1:], "y_test": LABELS}, "of one shape"),
    ],
)
def test_arrays_that_do_not_fit_together(load, arrays, message):
    with pytest.raises(LabError, match=message):
        load(**arrays)


def test_a_huge_array_is_refused_from_its_header(tmp_path):
    header = b"\0\0\x08\x03" + (60_000).to_bytes(4) * 3
    with pytest.raises(LabError, match="in memory are more than the limit"):
        Imported(write(tmp_path / "images.idx", header))


def test_measurements_are_not_rounded_to_pixels_unless_asked(load):
    series = np.random.default_rng(0).random((60, 10, 5))
    np.testing.assert_allclose(load(x=series, y=LABELS).raw, series.reshape(60, -1), atol=1e-6)
    assert load({"shape": "10x5"}, x=series, y=LABELS).manifest.shape == [10, 5, 1]
