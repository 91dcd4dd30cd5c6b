from pathlib import Path
from typing import Annotated

import typer

from depthlab.errors import LabError


def command(
    weights: Annotated[Path, typer.Argument(help="A .safetensors file from the page or trainer.")],
    out: Annotated[Path | None, typer.Option(help="Beside the weights, unless given.")] = None,
    remove: Annotated[
        str, typer.Option(help="Branches to leave out, from 1: for example 2,4.")
    ] = "",
) -> None:
    """Export a checkpoint as ONNX, with its preprocessing and a free batch size."""
    from depthlab.export.onnx import encode_onnx
    from depthlab.weights import decode_model

    numbers = remove.replace(",", " ").split()
    if not all(number.isdecimal() for number in numbers):
        raise LabError("--remove takes branch numbers, such as 2,4")
    removed = sorted(set(map(int, numbers)))
    without = "-without-" + "-".join(map(str, removed)) if removed else ""
    out = out or weights.with_name(f"{weights.stem}{without}.onnx")
    if out.exists() and out.samefile(weights):
        raise LabError(f"--out would overwrite {weights}")
    model = decode_model(weights.read_bytes())
    size = out.write_bytes(encode_onnx(model, removed))
    shape, classes = ", ".join(map(str, model.data.shape)), len(model.data.classes)
    print(f"Wrote {out} ({size:,} bytes): input [batch, {shape}] to logits [batch, {classes}]")
