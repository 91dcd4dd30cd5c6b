import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from data.samples import (
    Imported,
    assert_awkward_images_read,
    awkward_images,
    image_bytes,
    random_images,
    write,
    write_zip,
)
from depthlab.data.own import limits
from depthlab.data.own.options import ChoiceError
from depthlab.data.own.pixels import ImageFormat
from depthlab.errors import LabError

PICTURE = random_images(1, 4, 6)[0]


@pytest.fixture
def load(tmp_path):
    def load(folders, content=None, extra=None, **options):
        content = content or image_bytes(PICTURE)
        members = {f"{folder}/{n}.png": content for folder in folders for n in range(4)}
        return Imported(write_zip(tmp_path / "a.zip", members | (extra or {})), **options)

    return load


def test_a_mac_zip_with_mixed_sizes_transparency_and_rotation(tmp_path):
    members = awkward_images()
    loaded = Imported(write_zip(tmp_path / "photos.zip", members), size="4")
    assert_awkward_images_read(loaded.images, loaded.labels)
    assert not loaded.notes
    for name, content in members.items():
        write(tmp_path / "unpacked" / name, content)
    assert Imported(tmp_path / "unpacked", size="4").manifest.pools == loaded.manifest.pools
    assert Imported(tmp_path / "unpacked").manifest.shape == [32, 32, 3]


def test_names_in_a_mac_zip_are_utf8_without_the_flag(tmp_path):
    members = {f"{name}/{n}.png": image_bytes(PICTURE) for name in ("cafXXX", "b") for n in "123"}
    path = write_zip(tmp_path / "a.zip", members)
    path.write_bytes(path.read_bytes().replace(b"XXX", "e\u0301".encode()))
    assert Imported(path).manifest.classes == ["b", "café"]


@pytest.mark.parametrize(
    ("folders", "classes", "test_size"),
    [
        (["a", "b"], ["a", "b"], 2),
        (["x/y/a", "x/y/b/deeper"], ["a", "b"], 2),
        (["x\\a", "x\\b"], ["a", "b"], 2),
        (["train/a", "train/b"], ["a", "b"], 2),
        (["bus", "train"], ["bus", "train"], 2),
        (["s/Training/a", "s/Training/b", "s/Testing/a"], ["a", "b"], 4),
        (["train/bus", "train/train", "test/bus", "test/train"], ["bus", "train"], 8),
        (["a/train", "b/train", "a/test", "b/test"], ["a", "b"], 8),
        (["x_train/x_train/a", "x_train/x_train/b", "x_test/x_test/b", "pred"], ["a", "b"], 4),
        (["train/a", "train/b", "test"], ["a", "b"], 2),
        (["class 10", "class 9"], ["class 9", "class 10"], 2),
    ],
)  # fmt: skip
def test_folder_layouts(load, folders, classes, test_size):
    loaded = load(folders)
    assert (loaded.manifest.classes, loaded.manifest.pools.test.size) == (classes, test_size)


def test_small_images_of_one_size_are_kept_exactly(load):
    loaded = load("ab", extra={"cover.png": image_bytes(PICTURE), "README.txt": "hello"})
    assert loaded.manifest.shape == [4, 6, 1]
    assert (loaded.images[..., 0] == PICTURE).all()
    assert "cover.png" in loaded.notes and "README.txt" in loaded.notes


@pytest.mark.parametrize(
    ("orientation", "turn"),
    [
        ("transpose", Image.Transpose.TRANSPOSE),
        ("mirror", Image.Transpose.FLIP_LEFT_RIGHT),
        ("left", Image.Transpose.ROTATE_90),
        ("right", Image.Transpose.ROTATE_270),
        ("upside-down", Image.Transpose.ROTATE_180),
    ],
)
def test_orientations(load, orientation, turn):
    expected = np.asarray(Image.fromarray(PICTURE).transpose(turn))
    assert np.array_equal(load("ab", orientation=orientation).images[0, ..., 0], expected)


def test_colour_can_be_chosen(load):
    red = image_bytes(np.full((2, 2, 3), (255, 0, 0)))
    assert load("ab", red, colour="grey").images[0].ravel().tolist() == [76] * 4
    assert (load("ab", colour="rgb").images[0] == PICTURE[..., None].repeat(3, 2)).all()


def test_white_ink_on_a_clear_sheet_stays_visible(load):
    ink = image_bytes([[(255, 255, 255, 255), (255, 255, 255, 0)]])
    assert load("ab", ink).images[0].ravel().tolist() == [255, 0]


def test_sixteen_bits_are_scaled(load):
    buffer = io.BytesIO()
    Image.fromarray(np.array([[0, 0x8080, 0xFFFF]], np.uint16)).save(buffer, "PNG")
    assert load("ab", buffer.getvalue()).images[0].ravel().tolist() == [0, 128, 255]


@settings(deadline=None, derandomize=True, database=None)
@given(*[st.integers(1, 9)] * 4)
def test_resizing_takes_the_mean_over_each_area(height, width, new_height, new_width):
    images = random_images(2, height, width, 3)
    fine = images.repeat(new_height, 1).repeat(new_width, 2)
    expected = fine.reshape(2, new_height, height, new_width, width, 3).mean(axis=(2, 4))
    resized = ImageFormat((new_height, new_width, 3), "as-stored", 255).apply(images)
    assert np.abs(resized - expected).max() <= 0.5


def test_a_damaged_image_is_named_and_can_be_left_out(load):
    extra = {"a/cut.jpg": image_bytes(random_images(40, 40), "JPEG")[:-300], "b/empty.png": b""}
    with pytest.raises(ChoiceError, match=r"a/cut\.jpg, a\.zip/b/empty\.png: damaged"):
        load("ab", extra=extra)
    loaded = load("ab", extra=extra, skip_bad=True)
    assert len(loaded.labels) == 8 and "cut.jpg" in loaded.notes


def test_refusals(load, monkeypatch):
    with pytest.raises(LabError, match="a folder for each class"):
        load(["all"])
    with pytest.raises(LabError, match="features are more than the limit"):
        load("ab", size="200", colour="rgb")
    monkeypatch.setitem(limits.LIMITS, "unpacked bytes", 100_000)
    with pytest.raises(LabError, match="unpacked bytes are more than the limit"):
        load("ab", bytes(50_000))
