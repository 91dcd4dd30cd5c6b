"""The Python panel: a visitor's script, with the page's engines as its executor."""

import asyncio
import itertools
import sys
import textwrap
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, redirect_stderr, redirect_stdout
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from depthlab.analysis.model import Analysis
from depthlab.api import set_executor
from depthlab.data.manifest import Manifest, fit_spec
from depthlab.errors import LabError, field_first
from depthlab.executor import Executor, Job
from depthlab.page.studies import PageExecutor
from depthlab.record import Record
from depthlab.scripting.batches import Batches
from depthlab.scripting.failure import Failure, describe_failure
from depthlab.scripting.output import Output
from depthlab.scripting.script import Namespace, Script
from depthlab.studies.plan import Plan

SCRIPT = "script.py"
SELECTION = "selection "
MAX_DISPLAYS = 50

# The functions of a `Host` in lab/web/ui/python/host.ts.
Host = dict[str, Callable[..., Any]]

_namespace: Namespace = {}
_selections = itertools.count(1)


def ready() -> None:
    """Calling this imports the API ahead of its use."""


async def _records_on_show(host: Host) -> list[Record]:
    """The runs whose findings the page showed when the script began."""
    records = msgspec.json.decode(await host["records"](), type=dict[str, Record])
    return list(records.values())


async def execute(
    source: str, first_line: int | None, manifests: dict[str, Any], host: Host
) -> Failure | None:
    """A whole script starts afresh. A selection, from `first_line` on, keeps the variables."""
    global _namespace
    filename = SCRIPT
    if first_line is None:
        _namespace = {}
    else:
        filename = f"{SELECTION}{next(_selections)}"
        source = "\n" * (first_line - 1) + textwrap.dedent(source)
    _namespace |= {"input": _no_input, "records_on_show": partial(_records_on_show, host)}
    output, engines = Output(host["print"]), _Engines(host, manifests)
    set_executor(engines, engines.manifest, engines.for_study)
    earlier = asyncio.all_tasks()
    try:
        with redirect_stdout(output.stdout), redirect_stderr(output.stderr):
            await Script(source, filename).run(_namespace, _displayer(host, output))
    except asyncio.CancelledError:
        raise
    except SystemExit as exit:
        return Failure(f"The script exited with: {exit.code}", None) if exit.code else None
    except BaseException as error:
        if isinstance(error, ModuleNotFoundError):
            error.__notes__ = ["The page has the standard library, NumPy, msgspec and depthlab."]
        return describe_failure(error, lambda name: name == SCRIPT or name.startswith(SELECTION))
    finally:
        output.close()
        for task in asyncio.all_tasks() - earlier:  # as `asyncio.run` would
            task.cancel()
    return None


def _no_input(prompt: object = "") -> str:
    raise LabError("a script in the page has no input(); set the value in the code")


def _displayer(host: Host, output: Output) -> Callable[[Analysis], None]:
    count = itertools.count(1)

    def show(analysis: Analysis) -> None:
        if (number := next(count)) > MAX_DISPLAYS:
            if number == MAX_DISPLAYS + 1:
                print(f"Only the first {MAX_DISPLAYS} displays are drawn.", file=sys.stderr)
            return
        output.flush()
        try:  # a chart of the user's making has not been checked, and may hold NumPy's values
            plain = msgspec.to_builtins(analysis, enc_hook=_as_list)
            host["show"](msgspec.convert(plain, Analysis))
        except msgspec.ValidationError as error:
            raise LabError(f"display: {field_first(error)}") from None

    return show


def _as_list(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)


class _Stoppable(PageExecutor):
    async def run(self, job: Job) -> Record:
        try:
            return await super().run(job)
        except asyncio.CancelledError:
            self.session["cancel"](job.name)
            raise


class _Engines(Batches):
    """The page runs one plan at a time, so studies and batches of single runs take turns."""

    def __init__(self, host: Host, manifests: dict[str, Any]) -> None:
        super().__init__(self._for_jobs)
        self._host, self._manifests = host, manifests
        self._turn = asyncio.Lock()

    def manifest(self, name: str) -> Manifest:
        if name not in self._manifests:
            known = ", ".join(self._manifests)
            raise LabError(
                f"dataset: {name} is not one of this page's datasets ({known}). Add it under "
                "Your data, or give the study to `depthlab run` or `depthlab-train`"
            )
        return msgspec.convert(self._manifests[name], Manifest)

    async def run(self, job: Job) -> Record:
        spec = fit_spec(job.spec, self.manifest(job.spec.dataset))
        return await super().run(replace(job, spec=spec))

    @asynccontextmanager
    async def for_study(self, plan: Plan) -> AsyncIterator[Executor]:
        async with self._turn:
            try:
                yield _Stoppable(self._host, await self._host["openStudy"](plan))
            finally:
                await self._host["endPlan"]()

    @asynccontextmanager
    async def _for_jobs(self, jobs: list[Job]) -> AsyncIterator[Executor]:
        async with self._turn:
            yield _Stoppable(self._host, await self._host["open"](jobs))
