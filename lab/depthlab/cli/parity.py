import asyncio
import signal
from enum import StrEnum
from typing import Annotated

import typer

from depthlab.errors import LabError
from depthlab.oracle import NORM_TOLERANCE, VALUE_TOLERANCE
from depthlab.parity.browsers import BROWSERS
from depthlab.parity.cases import OracleOption, read_cases


class Backend(StrEnum):
    cpu = "cpu"
    webgpu = "webgpu"
    webgl = "webgl"


def command(
    backend: Annotated[
        list[Backend] | None, typer.Option(help="Repeat it for several. All three by default.")
    ] = None,
    oracle: OracleOption = None,
    browser: Annotated[
        str, typer.Option(help="chromium, firefox, webkit, or other: one that you open yourself.")
    ] = "chromium",
    page: Annotated[
        bool, typer.Option("--page", help="Also run the page's comparison, and reload it.")
    ] = False,
) -> None:
    """Check the page's engines against the PyTorch reference, and do a default run."""
    from depthlab.parity.checks import failed_checks

    if browser not in BROWSERS:
        raise LabError(f"--browser: choose one of {', '.join(BROWSERS)}")
    cases = read_cases(oracle)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the browser is closed too
    print(f"Limits: {VALUE_TOLERANCE} * (1 + |expected|) per value, {NORM_TOLERANCE} in norm.")
    if failed := asyncio.run(failed_checks(browser, backend or list(Backend), cases, page)):
        raise LabError(f"parity failed on {', '.join(failed)}")
