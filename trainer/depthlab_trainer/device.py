"""The device that a run uses: choosing it, setting it up, and describing it for the record."""

import hashlib
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import metadata, util
from pathlib import Path

import numpy as np
import torch

from depthlab.errors import LabError
from depthlab.paths import PACKAGE
from depthlab.record import Environment
from depthlab.version import __version__
from depthlab_trainer.options import Options

SHARED_SOURCES = ("spec.py", "network.py", "streams.py", "data/dataset.py", "data/shards.py")


@dataclass(frozen=True)
class Device:
    torch: torch.device
    tf32: bool
    threads: int

    @property
    def is_cuda(self) -> bool:
        return self.torch.type == "cuda"

    @property
    def backend(self) -> str:
        return f"torch-{self.torch.type}"

    @property
    def name(self) -> str:
        if self.is_cuda:
            return str(torch.cuda.get_device_name(self.torch))
        model = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
        return f"{model}, {self.threads} thread{'s' * (self.threads > 1)}"

    def wait(self) -> None:
        if self.is_cuda:
            torch.cuda.synchronize(self.torch)

    def environment(self, variant: str) -> Environment:
        software = {
            "depthlab": __version__,
            "python": platform.python_version(),
            "torch": str(torch.__version__),
            "numpy": np.__version__,
        }
        if self.is_cuda:
            software["cuda"] = str(torch.version.cuda)
            software["cudnn"] = str(torch.backends.cudnn.version())
            if util.find_spec("triton"):
                software["triton"] = metadata.version("triton")
        return Environment(
            device=self.name,
            software=software,
            source_hash=source_hash(),
            variant=variant,
            precision="tf32" if self.tf32 else "float32",
        )


def choose_device(options: Options) -> Device:
    cuda = options.device == "cuda" or (options.device == "auto" and torch.cuda.is_available())
    if cuda and not torch.cuda.is_available():
        cause = "finds no GPU" if torch.version.cuda else "was built without CUDA"
        raise LabError(f"device: cuda is not available, as PyTorch {torch.__version__} {cause}")
    has_tf32 = cuda and torch.cuda.get_device_capability() >= (8, 0)
    if options.precision == "tf32" and not has_tf32:
        raise LabError("precision: tf32 needs a CUDA device from the Ampere generation or later")
    if options.threads is not None and options.threads < 1:
        raise LabError("threads: must be at least 1")
    return Device(
        torch.device("cuda" if cuda else "cpu"),
        tf32=has_tf32 and options.precision != "float32",
        threads=options.threads or torch.get_num_threads(),
    )


@contextmanager
def configured(device: Device) -> Iterator[None]:
    """Set PyTorch's process-wide switches for a run, and put the caller's back afterwards."""
    precision = "tf32" if device.tf32 else "ieee"
    cudnn = torch.backends.cudnn
    switches = [
        (torch.backends.cuda.matmul, "fp32_precision", precision),
        (cudnn.conv, "fp32_precision", precision),  # type: ignore[attr-defined]
        # A resumed CNN must repeat its result.
        (cudnn, "deterministic", True),
        (cudnn, "benchmark", False),
    ]
    before = [(owner, name, getattr(owner, name)) for owner, name, _ in switches]
    threads = torch.get_num_threads()
    try:
        for switch in switches:
            setattr(*switch)
        torch.set_num_threads(device.threads)
        yield
    finally:
        for switch in before:
            setattr(*switch)
        torch.set_num_threads(threads)


@cache
def source_hash() -> str:
    """SHA-256 of the code that decides what a run computes."""
    own = sorted(Path(__file__).parent.rglob("*.py"))
    digest = hashlib.sha256()
    for path in [*own, *(PACKAGE / name for name in SHARED_SOURCES)]:
        digest.update(path.read_text(encoding="utf-8").encode())  # as text, so CRLF is the same
    return digest.hexdigest()
