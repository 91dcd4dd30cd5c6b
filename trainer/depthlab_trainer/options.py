"""How to run a spec. No option changes its mathematics, only the rounding and what is saved."""

from typing import Literal

from msgspec import Struct

DeviceName = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "tf32", "float32"]
PathChoice = Literal["auto", "eager", "manual", "onednn", "graph", "graph-triton"]
WeightsChoice = Literal["tested", "all", "none"]


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    device: DeviceName = "auto"
    precision: Precision = "auto"  # TF32 on CUDA, float32 on the CPU
    path: PathChoice = "auto"
    threads: int | None = None  # None leaves PyTorch's own choice
    weights: WeightsChoice = "tested"  # `tested` leaves out pilots and tuning runs
    # The least time between two saves of the training state; None never saves it.
    save_seconds: float | None = 1.0
