import shutil
from pathlib import Path
from typing import Annotated

import typer

from depthlab.errors import LabError
from depthlab.site.server import built_site


def command(directory: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write the static site, for any host and any sub-path."""
    in_use = directory.exists() and any(not p.name.startswith(".") for p in directory.iterdir())
    if in_use and not (directory / "depthlab-assets.json").exists():
        raise LabError(
            f"{directory} holds other files; choose an empty folder or an earlier export"
        )
    shutil.copytree(built_site(), directory, dirs_exist_ok=True)
    print(f"Wrote the site to {directory}")
