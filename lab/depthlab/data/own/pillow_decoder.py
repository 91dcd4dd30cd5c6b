"""Decoding image files outside the page. The page's counterpart is web/ui/own/decode.ts."""

import io
import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from depthlab.data.own.files import File
from depthlab.data.own.options import MAX_SIDE

FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF", "PPM", "AVIF")


async def decode_images(files: Sequence[File]) -> list[NDArray[np.uint8] | None]:
    with warnings.catch_warnings(action="ignore"):  # of odd metadata, which does no harm
        return [_decode(file.head(file.size)) for file in files]


def _decode(content: bytes) -> NDArray[np.uint8] | None:
    Image.init()
    try:
        with Image.open(
            io.BytesIO(content), formats=[f for f in FORMATS if f in Image.OPEN]
        ) as file:
            file.draft(None, (MAX_SIDE, MAX_SIDE))
            image = ImageOps.exif_transpose(file)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    if image.mode.startswith("I"):  # sixteen bits, which Pillow would clip and not scale
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    size = (min(image.width, MAX_SIDE), min(image.height, MAX_SIDE))
    return np.asarray(image.convert("RGBA").resize(size, Image.Resampling.BOX))
