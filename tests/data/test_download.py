"""Every download here comes from a server that the test starts on the loopback address."""

import dataclasses
import gzip
import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from data.samples import idx_bytes, random_images
from depthlab.data import cifar, mnist
from depthlab.data import download as module
from depthlab.data.dataset import Dataset
from depthlab.data.download import download
from depthlab.data.published import split_permutation
from depthlab.errors import LabError

CONTENT = gzip.compress(bytes(range(256)) * 100, 0)
CHECKSUM = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"
FAULTS = {
    "403": "403",
    "404": "404",
    "html": "checksum",
    "cut": "broke off",
    "stall": "timed out",
    "silent": "timed out",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        _, mode, name = self.path.split("/")
        self.server.requests.append(mode)
        if mode.isdigit():
            return self.send_error(int(mode))
        if mode == "silent":
            return self.server.released.wait(10)
        body = b"<!doctype html>Sign in" if mode == "html" else self.server.files[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        if mode == "encoded":
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(body[:100] if mode in ("cut", "stall") else body)
        return mode == "stall" and self.server.released.wait(10)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("DEPTHLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(module, "STALL_SECONDS", 0.5)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.files, server.released = [], {"a.gz": CONTENT}, threading.Event()
        server.mirrors = lambda *modes: [
            f"http://127.0.0.1:{server.server_port}/{m}/" for m in modes
        ]
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_nothing_is_cached_and_a_retry_works(server, fault, tmp_path):
    with pytest.raises(LabError, match=rf"could not download a\.gz:\n.*a\.gz: .*{FAULTS[fault]}"):
        download("a.gz", CHECKSUM, server.mirrors(fault))
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert download("a.gz", CHECKSUM, server.mirrors("good")).read_bytes() == CONTENT


def test_the_next_mirror_is_tried_and_the_cache_then_serves(server):
    modes = ["404", "html", "cut", "good"]
    for _ in range(2):
        assert download("a.gz", CHECKSUM, server.mirrors(*modes)).read_bytes() == CONTENT
    assert server.requests == modes


def test_a_damaged_cache_is_fetched_again(server):
    download("a.gz", CHECKSUM, server.mirrors("good")).write_bytes(b"rot")
    assert download("a.gz", CHECKSUM, server.mirrors("good")).read_bytes() == CONTENT


def test_a_host_that_calls_a_gzip_file_encoded_gives_the_same_bytes(server):
    assert download("a.gz", CHECKSUM, server.mirrors("encoded")).read_bytes() == CONTENT


def test_an_idx_dataset_is_built_from_a_download(server, monkeypatch):
    images, labels = random_images(200, 28, 28), np.arange(200, dtype=np.uint8) % 10
    raw = [idx_bytes(array) for array in (images, labels, images[:50], labels[:50])]
    server.files = {f"{n}.gz": gzip.compress(r) for n, r in zip(mnist.FILES, raw, strict=True)}
    monkeypatch.setattr(mnist, "VALIDATION_POOL", 80)
    described = dataclasses.replace(
        mnist.FASHION_MNIST,
        mirrors=server.mirrors("403", "good"),
        sha256=[hashlib.sha256(content).hexdigest() for content in raw],
        download_md5=[hashlib.md5(content).hexdigest() for content in server.files.values()],
    )
    train = Dataset(mnist.idx_dataset_files(described, None).__getitem__).examples("train", 120)
    assert (train.features == images[split_permutation(200)[:120]].reshape(120, -1)).all()


@pytest.fixture
def cifar_copy(server, monkeypatch, tmp_path):
    """Six batches of 100 records in the official layout, as a folder and as a served archive."""
    records = random_images(600, 3073)
    records[:, 0] = np.arange(600) % 10
    folder, buffer = tmp_path / "copy" / "cifar-10-batches-bin", io.BytesIO()
    folder.mkdir(parents=True)
    for name, batch in zip(cifar.BATCHES, np.split(records, 6), strict=True):
        (folder / name).write_bytes(batch.tobytes())
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        archive.add(folder, folder.name)
    server.files[cifar.ARCHIVE] = buffer.getvalue()
    monkeypatch.setattr(cifar, "BATCH_RECORDS", 100)
    monkeypatch.setattr(cifar, "MIRRORS", server.mirrors("good"))
    monkeypatch.setattr(cifar, "ARCHIVE_SHA256", hashlib.sha256(buffer.getvalue()).hexdigest())
    return folder, records


def test_cifar_is_the_same_from_a_download_and_from_a_folder(cifar_copy):
    folder, records = cifar_copy
    files = cifar.cifar_files(None, level=1)
    assert files == cifar.cifar_files(folder, level=1) == cifar.cifar_files(folder.parent, level=1)
    dataset = Dataset(files.__getitem__)
    assert (dataset.manifest.pools.train.size, dataset.manifest.pools.validation.size) == (450, 50)
    image = dataset.examples("test", 100).features[7].reshape(32, 32, 3)
    row, column = 5, 9
    assert image[row, column].tolist() == records[507, 1 + 32 * row + column :: 1024].tolist()


def test_a_wrong_copy_of_cifar_is_refused(cifar_copy, tmp_path):
    folder, _ = cifar_copy
    pickled = tmp_path / "cifar-10-python.tar.gz"
    pickled.write_bytes(CONTENT)
    with pytest.raises(LabError, match="is not CIFAR-10's binary version"):
        cifar.cifar_files(pickled)
    (folder / "test_batch.bin").write_bytes(bytes(307_300))
    with pytest.raises(LabError, match="not CIFAR-10's ten equal classes"):
        cifar.cifar_files(folder)
    (folder / "data_batch_2.bin").write_bytes(b"cut")
    with pytest.raises(LabError, match=r"data_batch_2\.bin has 3 bytes"):
        cifar.cifar_files(folder)
