"""Small files as users would bring them, and a way to import them."""

import asyncio
import io
import struct
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image

from depthlab.data.dataset import Dataset
from depthlab.data.manifest import POOLS
from depthlab.data.own.files import local_files
from depthlab.data.own.importer import Importer
from depthlab.data.own.options import parse_options
from depthlab.data.own.pillow_decoder import decode_images
from depthlab.data.own.values import Host
from depthlab.data.shards import concatenate

HEADER = ["length", "width", "mass", "kind"]
KINDS = ["café", "oak", "pine"]


class Imported(Dataset):
    def __init__(self, *paths, test=None, **options):
        files = [file for path in paths for file in local_files(path)]
        files += local_files(test, "test") if test else []
        # In a thread, since the page's tests have Playwright's event loop running in this one.
        with Importer(files) as importer, ThreadPoolExecutor(1) as thread:
            building = importer.build(parse_options(options), Host(decode_images))
            self.files, self.preview = thread.submit(asyncio.run, building).result()
        super().__init__(self.files.__getitem__)

    def pool(self, name):
        return self.examples(name, self.manifest.pool(name).size)

    @property
    def everything(self):
        """In the order of the source."""
        joined = concatenate([self.pool(name) for name in POOLS])
        return joined[np.argsort(joined.indices)]

    @property
    def labels(self):
        return [self.manifest.classes[label] for label in self.everything.labels]

    @property
    def images(self):
        return self.everything.features.reshape(-1, *self.manifest.shape)

    @property
    def raw(self):
        scaling = self.manifest.standardization
        return self.everything.features * scaling.scale + scaling.mean

    @property
    def notes(self):
        return " ".join(self.preview.notes)


def table_rows(count=60):
    random = np.random.default_rng(0)
    return [
        [f"{i % 3 + random.random():.2f}", f"{random.normal():.1f}", str(900 + 7 * i), KINDS[i % 3]]
        for i in range(count)
    ]


def csv_text(rows, delimiter=",", newline="\n"):
    return "".join(delimiter.join(map(str, row)) + newline for row in rows)


def idx_bytes(array, code=0x08):
    return (
        bytes([0, 0, code, array.ndim])
        + struct.pack(f">{array.ndim}I", *array.shape)
        + array.tobytes()
    )


def random_images(count, *shape):
    return np.random.default_rng(count).integers(0, 256, (count, *shape), np.uint8)


def image_bytes(pixels, kind="PNG", **options):
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(buffer, kind, **options)
    return buffer.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def awkward_images():
    """Four classes whose members differ in size, transparency and EXIF rotation."""
    upright = np.zeros((16, 8, 3))
    upright[:8] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # shown turned a quarter to the right
    ink = np.zeros((8, 8, 4))
    ink[:, :4] = (0, 0, 0, 255)
    members = {}
    for n in range(3):
        members |= {
            f"photos/red/{n}.PNG": image_bytes(np.full((5 + 300 * n, 9, 3), (255, 0, 0))),
            f"photos/grey/{n}.bmp": image_bytes(np.full((20, 10 + n), 100), "BMP"),
            f"photos/ink/{n}.png": image_bytes(ink),
            f"photos/turned/{n}.jpg": image_bytes(np.rot90(upright), "JPEG", exif=exif, quality=98),
            f"__MACOSX/photos/red/._{n}.PNG": b"resource fork",
        }
    return members | {"photos/.DS_Store": b"\0", "photos/red/Thumbs.db": b"\0"}


def assert_awkward_images_read(images, labels):
    """At 4 by 4 pixels, in colour."""
    assert labels == [name for name in ("grey", "ink", "red", "turned") for _ in range(3)]
    grey, ink, red, turned = images.reshape(4, 3, 4, 4, 3)
    assert (grey == 100).all()
    assert (ink[:, :, :2] == 0).all() and (ink[:, :, 2:] == 255).all()
    assert (red == (255, 0, 0)).all()
    assert (turned[:, :2] > 245).all() and (turned[:, 2:] < 10).all()
