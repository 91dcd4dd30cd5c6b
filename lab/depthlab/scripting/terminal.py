"""`depthlab script`: a script on the command line, training in headless Chromium."""

import asyncio
import contextlib
import sys
from collections.abc import Callable
from importlib.util import decode_source
from pathlib import Path

from msgspec.structs import replace

from depthlab.analysis.model import Analysis
from depthlab.api import set_executor
from depthlab.browser_executor import SharedBrowser
from depthlab.errors import LabError
from depthlab.scripting.batches import Batches
from depthlab.scripting.failure import describe_failure
from depthlab.scripting.script import Namespace, Script


def run_file(path: Path) -> None:
    try:
        source = decode_source(path.read_bytes())
    except (SyntaxError, UnicodeDecodeError):
        raise LabError(f"{path}: not UTF-8 text; save the file as UTF-8") from None
    sys.path.insert(0, str(path.resolve().parent))
    namespace: Namespace = {"__file__": str(path)}
    try:
        script = Script(source, str(path))
        if script.awaits:
            asyncio.run(_run_in_loop(script, namespace))
        else:  # it never suspends, and with no loop running it is free to call `asyncio.run`
            with contextlib.suppress(StopIteration):
                script.run(namespace, _show).send(None)
    except Exception as error:
        sys.exit(describe_failure(error, _is_beside(path)).text.rstrip())


async def _run_in_loop(script: Script, namespace: Namespace) -> None:
    async with SharedBrowser("auto") as browser:
        batches = Batches(lambda jobs: browser.executor([job.spec for job in jobs]))
        set_executor(batches, for_study=lambda plan: browser.executor([r.spec for r in plan.runs]))
        browser.callback(set_executor, None)
        try:
            await script.run(namespace, _show)
        finally:
            await batches.close()


def _is_beside(path: Path) -> Callable[[str], bool]:
    """The script's lines include those of the modules in its folder."""
    folder = path.resolve().parent
    return lambda name: name == str(path) or Path(name).parent == folder


def _show(analysis: Analysis) -> None:
    """Where there is nothing but a chart, its table stands in."""
    print(replace(analysis, tables=analysis.tables or [each.table for each in analysis.charts]))
