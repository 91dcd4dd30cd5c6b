from pathlib import Path
from typing import Annotated

import typer


def command(
    weights: Annotated[Path, typer.Argument(help="A .safetensors file from the page or trainer.")],
) -> None:
    """Print the plain PyTorch module that a checkpoint loads into."""
    from depthlab.export.pytorch import pytorch_source
    from depthlab.weights import decode_model

    print(pytorch_source(decode_model(weights.read_bytes())), end="")
