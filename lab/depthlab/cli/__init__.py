"""The `depthlab` command. Each module here is one subcommand: its function `command`."""

import importlib
import io
import pkgutil
import sys

import typer

from depthlab.cli import serve
from depthlab.errors import LabError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for module in pkgutil.iter_modules(__path__):
    subcommand = importlib.import_module(f"{__name__}.{module.name}").command
    app.command(module.name.replace("_", "-"))(subcommand)


@app.callback(invoke_without_command=True)
def default(context: typer.Context) -> None:
    """Train networks in the browser and compare them. With no command, open the lab."""
    if context.invoked_subcommand is None:
        serve.command()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' names may not fit a pipe's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="depthlab")
    except (LabError, OSError) as error:
        sys.exit(f"error: {error}")
