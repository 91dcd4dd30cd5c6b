"""A dataset's table of contents, and which sizes it offers. See docs/datasets.md."""

import math
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from depthlab.errors import LabError, field_first
from depthlab.spec import MAX_EXAMPLES, Spec

DATASET_FORMAT = 1
MANIFEST_NAME = "manifest.json"
MAX_FEATURES = 65_536
MAX_CLASSES = 1000

PoolName = Literal["train", "validation", "test"]
POOLS: tuple[PoolName, ...] = ("train", "validation", "test")
Count = Annotated[int, Meta(ge=1, le=MAX_EXAMPLES)]


class Shard(Struct):
    file: Annotated[str, Meta(pattern=r"^[a-z0-9-]+\.shard$")]
    count: Count
    bytes: int  # as stored
    sha256: str  # of the unpacked bytes


class Pool(Struct):
    size: Count
    # Besides the whole pool, the multiples of `step` up to `largest_subset` can be chosen.
    step: Count
    largest_subset: int
    shards: list[Shard]


class Pools(Struct):
    train: Pool
    validation: Pool
    test: Pool


class Standardization(Struct):
    """The stored features are (value - mean) / scale, column by column."""

    columns: list[str]
    mean: list[float]
    scale: list[float]

    def check(self, inputs: int) -> None:
        if not len(self.columns) == len(self.mean) == len(self.scale) == inputs:
            raise LabError("standardization: needs one entry for each feature")


class Manifest(Struct, kw_only=True):
    format: int
    name: str
    credit: str = ""
    dtype: Literal["uint8", "float32"]
    # Of one example: [height, width, channels] for images, or [features].
    shape: Annotated[list[Annotated[int, Meta(ge=1)]], Meta(min_length=1, max_length=3)]
    classes: Annotated[list[str], Meta(min_length=2, max_length=MAX_CLASSES)]
    standardization: Standardization | None = None
    sources: dict[str, str] = {}  # SHA-256 of the files it was made from
    pools: Pools

    @property
    def inputs(self) -> int:
        return math.prod(self.shape)

    def pool(self, name: PoolName) -> Pool:
        pool: Pool = getattr(self.pools, name)
        return pool


def parse_manifest(text: bytes) -> Manifest:
    try:
        manifest = msgspec.json.decode(text, type=Manifest)
    except msgspec.ValidationError as error:
        raise LabError(f"{MANIFEST_NAME}: {field_first(error)}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise LabError(f"{MANIFEST_NAME}: {error}") from None
    if manifest.format != DATASET_FORMAT:
        raise LabError(f"this release reads dataset format 1, not {manifest.format}")
    if manifest.inputs > MAX_FEATURES:
        raise LabError(f"{manifest.inputs:,} features are more than the limit of {MAX_FEATURES:,}")
    if manifest.standardization:
        manifest.standardization.check(manifest.inputs)
    for name in POOLS:
        pool = manifest.pool(name)
        if sum(shard.count for shard in pool.shards) != pool.size:
            raise LabError(f"{MANIFEST_NAME}: the {name} shards do not add up to the pool's size")
    return manifest


def fit_spec(spec: Spec, manifest: Manifest) -> Spec:
    """Check a spec against its dataset. A default size shrinks to a pool that is smaller."""
    sizes = {}
    for name in POOLS:
        field, pool = f"{name}_size", manifest.pool(name)
        size = getattr(spec, field)
        if size == getattr(Spec(), field):
            size = min(size, pool.size)
        if size != pool.size and (size % pool.step or size > pool.largest_subset):
            choices = f"a multiple of {pool.step}" if pool.step > 1 else "a size"
            raise LabError(
                f"{field}: choose {choices} up to {pool.largest_subset}, "
                f"or the whole pool of {pool.size}"
            )
        sizes[field] = size
    spec = msgspec.structs.replace(spec, **sizes)
    if not spec.examples_per_epoch:
        raise LabError("drop_last: train_size is less than one batch, so no step would be left")
    if spec.raw_pixels and manifest.dtype != "uint8":
        raise LabError("raw_pixels: this dataset holds numeric features, not pixels")
    if spec.architecture == "cnn" and len(manifest.shape) != 3:
        raise LabError("architecture: a CNN needs a dataset of images")
    return spec
