"""Recognising pixels in arrays, and bringing images to one size, colour and orientation.

All arithmetic on pixels is in whole numbers, so every host gives the same bytes.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthlab.data.own.limits import check_limit
from depthlab.data.own.options import MAX_SIDE, ChoiceError, Options, Orientation, parse_sides

CHANNELS = (1, 3, 4)
LARGEST_KEPT_SIDE = 64
DEFAULT_SIZE = (32, 32)
LUMA = np.array([299, 587, 114])  # ITU-R BT.601, in thousandths

Images = NDArray[np.uint8]  # [image, height, width, channel]

TURNS: dict[Orientation, Callable[[Images], Images]] = {
    "as-stored": lambda images: images,
    "transpose": lambda images: images.swapaxes(1, 2),
    "mirror": lambda images: images[:, :, ::-1],
    "left": lambda images: np.rot90(images, 1, (1, 2)),
    "right": lambda images: np.rot90(images, -1, (1, 2)),
    "upside-down": lambda images: np.rot90(images, 2, (1, 2)),
}


@dataclass(frozen=True)
class ImageFormat:
    shape: tuple[int, int, int]
    orientation: Orientation
    background: int  # what shows through transparency

    def apply(self, images: Images) -> Images:
        images = TURNS[self.orientation](images)
        if images.shape[1:] == self.shape:
            return images
        values = images.astype(np.int64)
        if values.shape[3] == 4:
            alpha = values[..., 3:]
            values = (values[..., :3] * alpha + self.background * (255 - alpha) + 127) // 255
        if values.shape[3] == 3 and self.shape[2] == 1:
            values = ((values * LUMA).sum(axis=3, keepdims=True) + 500) // 1000
        area = 1
        for axis, length in ((1, self.shape[0]), (2, self.shape[1])):
            if values.shape[axis] != length:
                area *= values.shape[axis]
                values = _area_sums(values, axis, length)
        means = ((values + area // 2) // area).astype(np.uint8)
        return np.broadcast_to(means, (len(means), *self.shape))


def choose_format(sample: Sequence[Images], options: Options) -> ImageFormat:
    """The options, and where they are silent, what suits a sample of the images."""
    sizes = {TURNS[options.orientation](images).shape[1:3] for images in sample}
    if options.size:
        sides = parse_sides(options.size, "size")
        if len(sides) > 2 or max(sides) > MAX_SIDE:
            raise ChoiceError("size", f"a size is one or two sides of at most {MAX_SIDE} pixels")
        size = (sides[0], sides[-1])
    elif len(sizes) == 1 and max(next(iter(sizes))) <= LARGEST_KEPT_SIDE:
        size = sizes.pop()
    else:
        size = DEFAULT_SIZE
    coloured = any((images[..., :3] != images[..., :1]).any() for images in sample)
    channels = 3 if (options.colour or ("rgb" if coloured else "grey")) == "rgb" else 1
    check_limit(f"images of {size[0]}×{size[1]}×{channels}", math.prod(size) * channels, "features")
    # White ink on a clear sheet would vanish against white.
    ink = [i[i[..., 3] > 127][:, :3] for i in sample if i.shape[3] == 4 and i[..., 3].min() < 255]
    white_ink = sum(map(len, ink)) > 0 and np.concatenate(ink).mean() > 230
    return ImageFormat((*size, channels), options.orientation, 0 if white_ink else 255)


def as_images(values: NDArray[Any], shape: str | None) -> Images | None:
    """The examples as images, if `shape` says that they are, or if they look like it."""
    if shape == "features":
        return None
    if shape:
        sides = parse_sides(shape, "shape")
        images = _channels_last(values, sides) if math.prod(sides) == values[0].size else None
        if images is None:
            raise ChoiceError("shape", f"{values[0].size:,} features are no image of shape {shape}")
        if (pixels := _as_bytes(images)) is None:
            raise ChoiceError("shape", "pixels must be whole numbers to 255, or lie in 0 to 1")
        return pixels
    if values.ndim > 2:
        images = _channels_last(values, values.shape[1:])
        return _as_bytes(images) if images is not None and _on_byte_levels(images) else None
    images = _square_rows(values) if values.ndim == 2 else None
    return _as_bytes(images) if images is not None and _look_like_pixels(images) else None


def _channels_last(values: NDArray[Any], sides: tuple[int, ...]) -> NDArray[Any] | None:
    if len(sides) == 2:
        return values.reshape(-1, *sides, 1)
    if len(sides) == 3 and sides[2] in CHANNELS:
        return values.reshape(-1, *sides)
    if len(sides) == 3 and sides[0] in CHANNELS:
        return values.reshape(-1, *sides).transpose(0, 2, 3, 1)
    return None


def _square_rows(rows: NDArray[Any]) -> NDArray[Any] | None:
    side, colour_side = math.isqrt(rows.shape[1]), math.isqrt(rows.shape[1] // 3)
    if side >= 8 and side**2 == rows.shape[1]:
        return rows.reshape(-1, side, side, 1)
    if colour_side < 8 or 3 * colour_side**2 != rows.shape[1]:
        return None
    interleaved = rows.reshape(-1, colour_side, colour_side, 3)
    planes = rows.reshape(-1, 3, colour_side, colour_side).transpose(0, 2, 3, 1)
    return min(interleaved, planes, key=_roughness)


def _roughness(images: NDArray[Any]) -> float:
    sample = images[:: max(1, len(images) // 200)].astype(np.float64)
    return float(sum(np.abs(np.diff(sample, axis=axis)).mean() for axis in (1, 2)))


def _look_like_pixels(images: NDArray[Any]) -> bool:
    """Bytes that use their range, or bytes over 255. Sixty-four ratings from 1 to 5 are neither."""
    high = images.max()
    return bool(high > 127 or (high <= 1 and images.shape[1] >= 16 and _on_byte_levels(images)))


def _on_byte_levels(images: NDArray[Any]) -> bool:
    """False for measurements between 0 and 1, which rounding to bytes would harm."""
    levels = images[:: max(1, len(images) // 200)].astype(np.float64).clip(0, 255) * 255
    return bool(np.abs(levels - levels.round()).max() < 0.15)


def _as_bytes(images: NDArray[Any]) -> Images | None:
    low, high = images.min(), images.max()
    if low < 0 or high > 255:
        return None
    if high <= 1:
        scaled = images * np.float32(255)
        return np.asarray(np.rint(scaled, out=scaled).astype(np.uint8))
    pixels = images.astype(np.uint8, copy=False)
    return pixels if pixels is images or np.array_equal(pixels, images) else None


def _area_sums(values: NDArray[np.int64], axis: int, length: int) -> NDArray[np.int64]:
    """Resample one axis by area. Each result is the mean times the axis's old length."""
    rows = np.moveaxis(values, axis, -1)
    old = rows.shape[-1]
    edges = np.arange(length + 1) * old  # in units of 1/length of an old pixel
    pixel = np.minimum(edges // length, old - 1)
    beyond = (pixel + 1) * length - edges
    integral = rows.cumsum(axis=-1)[..., pixel] * length - rows[..., pixel] * beyond
    return np.asarray(np.moveaxis(np.diff(integral), -1, axis))
