import os

import numpy as np
import pytest
import torch

from depthlab.data.manifest import Standardization
from depthlab.data.writer import dataset_files, pool_of, zip_files

# Triton reads this when it is first imported, which any test's use of torch.optim may bring about.
os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(autouse=True)
def one_thread():
    """Tests run side by side, where PyTorch's threads would only wait for each other."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def write_dataset(path, features, labels, **described):
    rows = np.split(np.arange(len(labels)), [200, 260])
    names = ("train", "validation", "test")
    pools = {name: pool_of(features, labels, part) for name, part in zip(names, rows, strict=True)}
    described |= {"name": path.stem, "shape": list(features.shape[1:]), "classes": list("abc")}
    path.write_bytes(zip_files(dataset_files(pools, balanced=False, **described)))
    return str(path)


@pytest.fixture(scope="session")
def images_file(tmp_path_factory):
    """9 x 6 colour images, whose class is the brightest channel."""
    generator = np.random.default_rng(1)
    labels = generator.integers(3, size=320)
    pixels = generator.integers(128, size=(320, 9, 6, 3)) + 120 * np.eye(3)[labels][:, None, None]
    path = tmp_path_factory.mktemp("data") / "colours.zip"
    return write_dataset(path, pixels.astype(np.uint8), labels)


@pytest.fixture(scope="session")
def table_file(tmp_path_factory):
    features = np.random.default_rng(2).normal(size=(320, 3)).astype(np.float32)
    scaling = Standardization(["x", "y", "z"], mean=[100.0, -5.0, 0.0], scale=[20.0, 0.5, 3.0])
    path = tmp_path_factory.mktemp("data") / "table.zip"
    return write_dataset(path, features, features.argmax(1), standardization=scaling)
