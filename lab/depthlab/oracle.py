"""The format in which the PyTorch reference hands its answers to engines, and the tolerances.

Tensors are little-endian float32 bytes. Weights, gradients and momentum are each one vector in
the order of `streams.initial_weights`; a dropped branch's gradient is zero.
"""

from typing import Literal

from msgspec import Struct

from depthlab.spec import Spec

ORACLE_FORMAT = 1
VALUE_TOLERANCE = 3e-5  # times (1 + |expected|), for every value
NORM_TOLERANCE = 1e-4  # relative, for each tensor


class MaskProbe(Struct):
    """One training step from the initial weights, on the first batch, in epoch 0."""

    kept: list[bool]
    dropout_seed: int
    logits: bytes  # at the training gains, without unit dropout
    loss: float
    gradient: bytes


class InferenceProbe(Struct):
    """Every example through the initial weights, with the kept branches at gain 1."""

    kept: list[bool]
    logits: bytes


class StepProbe(Struct):
    """One of several consecutive steps, and the state after it."""

    epoch: int
    kept: list[bool]
    dropout_seed: int
    order: list[int]
    loss: float
    weights: bytes
    momentum: bytes


class Case(Struct):
    name: str
    spec: Spec
    inputs: int
    classes: int
    dtype: Literal["uint8", "float32"]
    features: bytes
    labels: list[int]
    masks: list[MaskProbe]
    inference: list[InferenceProbe]
    steps: list[StepProbe]


class Oracle(Struct):
    format: int
    cases: list[Case]
