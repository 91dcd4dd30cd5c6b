"""What the study driver needs from whatever trains: the page, headless Chromium, PyTorch or Ray."""

from typing import Protocol

from msgspec import Struct

from depthlab.record import Record
from depthlab.spec import Spec


class Job(Struct, frozen=True):
    name: str  # unique in its study, and safe as a file name
    arm: str
    spec: Spec


class Executor(Protocol):
    @property
    def slots(self) -> int:
        """How many jobs the driver may have running at once."""

    async def run(self, job: Job) -> Record:
        """Train one job. Cancelling the awaiting task stops it."""

    async def estimate_seconds(self, spec: Spec) -> float:
        """How long a run would hold one slot, from a brief timing."""
