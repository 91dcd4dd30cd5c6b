"""Depth Lab's runs in PyTorch. See docs/trainer.md."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from depthlab_trainer.api import load, train

__all__ = ["load", "train"]


def __getattr__(name: str) -> Any:
    # Importing PyTorch takes seconds, which `depthlab-train --help` should not wait for.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from depthlab_trainer import api

    return getattr(api, name)
