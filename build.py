"""Build Depth Lab's parts: `python build.py data | reference | site | all`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from depthlab.errors import LabError
from depthlab.paths import CHECKOUT, DATASETS, FIXTURE

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
Originals = Annotated[Path | None, typer.Option(help="A folder of IDX files; else downloaded.")]


@app.command()
def data(mnist: Originals = None, fashion_mnist: Originals = None, out: Path = DATASETS) -> None:
    """Make dataset/ from the original files."""
    from depthlab.data.mnist import COMPACT_SIZES, FASHION_MNIST, MNIST, idx_dataset_files
    from depthlab.data.writer import write_folder

    write_folder(idx_dataset_files(MNIST, mnist), out / "mnist")
    compact = idx_dataset_files(FASHION_MNIST, fashion_mnist, sizes=COMPACT_SIZES)
    write_folder(compact, out / "fashion-mnist")


@app.command()
def reference() -> None:
    """Write the committed fixture, and the full oracle to build/oracle.json. Needs PyTorch."""
    from reference.cases import fixture, full_oracle, write_oracle

    write_oracle(fixture(), FIXTURE)
    write_oracle(full_oracle(), CHECKOUT / "build" / "oracle.json")


@app.command()
def site() -> None:
    """Build the static site into the package."""
    from depthlab.site.builder import build_site

    build_site()


@app.command("all")
def everything(mnist: Originals = None, fashion_mnist: Originals = None) -> None:
    """Data, reference and site."""
    data(mnist, fashion_mnist)
    reference()
    site()


if __name__ == "__main__":
    try:
        app()
    except LabError as error:
        sys.exit(f"error: {error}")
