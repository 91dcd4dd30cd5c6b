import asyncio
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from depthlab.errors import LabError
from depthlab.oracle import NORM_TOLERANCE, VALUE_TOLERANCE, Case, Oracle
from depthlab.paths import FIXTURE


class Backend(StrEnum):
    cpu = "cpu"
    webgpu = "webgpu"
    webgl = "webgl"


def command(
    backend: Annotated[
        list[Backend] | None, typer.Option(help="Repeat it for several. All three by default.")
    ] = None,
    oracle: Annotated[
        Path | None,
        typer.Option(help="The full oracle from `build.py reference`; else the built-in fixture."),
    ] = None,
) -> None:
    """Check the page's engines against the PyTorch reference, in headless Chromium."""
    try:
        cases = msgspec.json.decode((oracle or FIXTURE).read_bytes(), type=Oracle).cases
    except msgspec.DecodeError as error:
        raise LabError(f"{oracle} is not an oracle: {error}") from None
    print(f"Limits: {VALUE_TOLERANCE} * (1 + |expected|) per value, {NORM_TOLERANCE} in norm.")
    if failed := asyncio.run(_failing_backends(backend or list(Backend), cases)):
        raise LabError(f"parity failed on {', '.join(failed)}")


async def _failing_backends(backends: list[Backend], cases: list[Case]) -> list[Backend]:
    from depthlab.browser import call, headless_lab

    script = (
        "async ([backend, probed]) => (await depthlab.parity(backend, [JSON.parse(probed)]))[0]"
    )
    failed = {}
    async with headless_lab() as page:
        for backend in backends:
            try:
                for case in cases:
                    text = msgspec.json.encode(case).decode()
                    report = await call(page, script, [backend.value, text])
                    print(
                        f"{backend:7} {case.name:15} {'FAILED' if report['failures'] else 'passed'}"
                        f"  {report['tensors']:3} tensors, worst value {report['worstValue']:.1e},"
                        f" worst norm {report['worstNorm']:.1e}"
                    )
                    for failure in report["failures"][:3]:
                        failed[backend] = True
                        print(f"        {failure}")
            except LabError as error:
                failed[backend] = True
                print(f"{backend:7} FAILED: {error}")
    return list(failed)
