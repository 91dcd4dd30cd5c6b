"""The run spec. The page's schema, types, defaults and limits are all derived from this file."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from depthlab.errors import LabError, field_first

MAX_BRANCHES = 8
MAX_WIDTH = 8192
MAX_BATCH = 1024
MAX_EPOCHS = 10_000
MAX_EXAMPLES = 2_000_000

Preset = Literal["tiny", "small", "equal", "wide", "full"]
PRESETS: dict[Preset, tuple[int, ...]] = {
    "tiny": (128, 96, 64, 48, 32),
    "small": (256, 192, 128, 96, 64),
    "equal": (128, 128, 128, 128, 128),
    "wide": (512, 384, 256, 192, 128),
    "full": (2500, 2000, 1500, 1000, 500),
}
DEFAULT_PRESET: Preset = "small"
CNN_LAYERS = 4

Parameterization = Literal["standard", "ntp", "ntp-lr", "mup", "mup-lr", "mfp"]
Sampler = Literal["reshuffle", "shuffle-once", "replacement"]
Loss = Literal["cross-entropy", "squared-error"]

Width = Annotated[int, Meta(ge=1, le=MAX_WIDTH)]
Fraction = Annotated[float, Meta(ge=0, lt=1)]
Size = Annotated[int, Meta(ge=1, le=MAX_EXAMPLES)]
Epochs = Annotated[int, Meta(ge=1, le=MAX_EPOCHS)]


class Spec(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Everything that determines a run. Make one with `parse_spec`, which checks and fills it."""

    dataset: Annotated[str, Meta(min_length=1, max_length=4096)] = "mnist"
    train_size: Size = 4000
    validation_size: Size = 2000
    # 0 keeps the test examples unread, as tuning requires.
    test_size: Annotated[int, Meta(ge=0, le=MAX_EXAMPLES)] = 2000
    architecture: Literal["mlp", "cnn"] = "mlp"
    preset: Preset | None = None
    hidden: Annotated[tuple[Width, ...], Meta(min_length=1, max_length=MAX_BRANCHES + 1)] = ()
    residual: bool = True
    drop: Annotated[tuple[Fraction, ...], Meta(max_length=MAX_BRANCHES)] = ()
    drop_schedule: Literal["constant", "decreasing"] = "constant"
    unit_dropout: Fraction = 0.0
    raw_pixels: bool = False
    head_relu: bool = False
    shrinkage: Fraction = 0.0
    epochs: Epochs = 10
    batch_size: Annotated[int, Meta(ge=1, le=MAX_BATCH)] = 64
    drop_last: bool = False
    lr: Annotated[float, Meta(gt=0, le=1e30)] = 0.03
    momentum: Fraction = 0.9
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 201
    evaluate_every: Epochs = 1
    loss: Loss = "cross-entropy"
    parameterization: Parameterization = "standard"
    sampler: Sampler = "reshuffle"

    @property
    def branches(self) -> int:
        return len(self.hidden) - 1

    def drop_rates(self, epoch: int) -> tuple[float, ...]:
        """Each branch's drop rate in a zero-based epoch."""
        if self.drop_schedule == "constant":
            return self.drop
        return tuple(p * (1 - epoch / max(1, self.epochs - 1)) for p in self.drop)

    def is_checkpoint(self, epoch: int) -> bool:
        """Whether validation follows a one-based epoch."""
        return epoch in (1, self.epochs) or epoch % self.evaluate_every == 0

    @property
    def examples_per_epoch(self) -> int:
        return self.train_size - (self.train_size % self.batch_size if self.drop_last else 0)

    @property
    def steps_per_epoch(self) -> int:
        return -(-self.examples_per_epoch // self.batch_size)


def parse_spec(fields: Mapping[str, Any] | None = None, /, **more: Any) -> Spec:
    """Check spec fields, and fill in `hidden`, `preset` and one drop rate per branch."""
    try:
        spec = msgspec.convert({**(fields or {}), **more}, Spec)
    except msgspec.ValidationError as error:
        raise LabError(field_first(error)) from None
    hidden = spec.hidden or PRESETS[spec.preset or DEFAULT_PRESET]
    if spec.preset and hidden != PRESETS[spec.preset]:
        raise LabError(f"hidden: these are not the widths of preset {spec.preset}; give only one")
    spec = msgspec.structs.replace(
        spec,
        hidden=hidden,
        preset=next((name for name, widths in PRESETS.items() if widths == hidden), None),
        drop=spec.drop or (0.0,) * (len(hidden) - 1),
    )
    _check_combination(spec)
    return spec


def merge_fields(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Overlay spec fields. A later `preset` or `hidden` replaces both of the earlier ones."""
    merged: dict[str, Any] = {}
    for layer in layers:
        if "preset" in layer or "hidden" in layer:
            merged.pop("preset", None)
            merged.pop("hidden", None)
        merged |= layer
    return merged


def _check_combination(spec: Spec) -> None:
    if len(spec.drop) != spec.branches:
        raise LabError(f"drop: needs one rate for each of the {spec.branches} branches")
    if any(spec.drop) and not spec.residual:
        raise LabError("drop: a plain network has no bypass, so it cannot drop branches")
    if spec.architecture == "cnn":
        if len(spec.hidden) != CNN_LAYERS:
            raise LabError(f"hidden: a CNN needs {CNN_LAYERS} channel counts")
        if spec.residual:
            raise LabError("residual: a CNN has no bypass; set residual = false")
        if spec.unit_dropout:
            raise LabError("unit_dropout: not available in a CNN")
    for before, after in pairwise(spec.hidden):
        if spec.residual and after > before:
            raise LabError(f"hidden: a residual branch cannot widen ({before} to {after})")
    if not spec.examples_per_epoch:
        raise LabError("drop_last: train_size is less than one batch, so no step would be left")
