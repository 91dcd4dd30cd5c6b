"""What a run reports while it trains. It touches no file itself, so it can be on any machine."""

from dataclasses import dataclass

from depthlab.record import Record
from depthlab.weights import Endpoint


@dataclass(frozen=True)
class Progress:
    steps: int
    total: int
    accuracy: float | None  # at the latest validation


@dataclass(frozen=True)
class Notice:
    message: str


@dataclass(frozen=True)
class SavedState:
    content: bytes  # an encoded snapshot


@dataclass(frozen=True)
class SavedWeights:
    endpoint: Endpoint
    content: bytes  # a safetensors file


Event = Progress | Notice | SavedState | SavedWeights | Record  # the record comes last
