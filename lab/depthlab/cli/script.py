from pathlib import Path
from typing import Annotated

import typer


def command(
    file: Annotated[Path, typer.Argument(help="A Python file, such as one saved from the page.")],
) -> None:
    """Run a script as the page's Python panel does, with `await` allowed at its top level."""
    from depthlab.scripting.terminal import run_file

    run_file(file)
