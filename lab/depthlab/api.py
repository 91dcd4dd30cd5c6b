"""The Python API, the same in a script and in the page. See docs/python-api.md."""

import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from depthlab.data.manifest import Manifest
from depthlab.errors import LabError
from depthlab.executor import Executor, Job
from depthlab.record import Record
from depthlab.spec import Spec, merge_fields, parse_spec
from depthlab.studies.study import Study, locate_study, parse_study

if TYPE_CHECKING:  # the functions import the rest, so that `import depthlab` stays quick
    from depthlab.analysis.model import Analysis
    from depthlab.studies.budget import Budget
    from depthlab.studies.plan import Plan
    from depthlab.studies.results import Results

StudyExecutor = Callable[["Plan"], AbstractAsyncContextManager[Executor]]

_executor: Executor | None = None
_manifest_of: Callable[[str], Manifest] | None = None
_for_study: StudyExecutor | None = None


def set_executor(
    executor: Executor | None,
    manifest_of: Callable[[str], Manifest] | None = None,
    for_study: StudyExecutor | None = None,
) -> None:
    """Choose what trains by default. With None, that is headless Chromium.

    `manifest_of` looks up datasets by name, for an executor whose datasets are not files here.
    `for_study` opens an executor for a whole study, where that needs to know the plan.
    """
    global _executor, _manifest_of, _for_study
    _executor, _manifest_of, _for_study = executor, manifest_of, for_study


async def run(
    spec: Spec | Mapping[str, Any] | None = None,
    /,
    *,
    arm: str = "",
    executor: Executor | None = None,
    **fields: Any,
) -> Record:
    """Train one network: `await run(epochs=3, drop=[0.5, 0, 0, 0])`."""
    import uuid

    import msgspec

    checked = parse_spec(merge_fields(msgspec.to_builtins(spec or {}), fields))
    async with _choose(executor, [checked]) as chosen:
        return await chosen.run(Job(f"run-{uuid.uuid4().hex}", arm, checked))


async def run_study(
    study: Study | str | Path,
    out: str | Path | None = None,
    *,
    executor: Executor | None = None,
    budget: "Budget | None" = None,
) -> "Results":
    """Train a Study, a built-in study, a study file or TOML text. With `out`, save and resume."""
    from depthlab.paths import DATASETS
    from depthlab.studies.datasets import fit_plan, fit_plan_to_files
    from depthlab.studies.driver import drive
    from depthlab.studies.plan import plan_study

    if out is not None and sys.platform == "emscripten":
        raise LabError("out: the page keeps its runs itself, so leave this out")
    if isinstance(study, str) and "\n" in study:
        study = parse_study(study)
    study, folder = (study, Path.cwd()) if isinstance(study, Study) else locate_study(study)
    plan = plan_study(study)
    if _manifest_of and executor is None:
        plan = fit_plan(plan, _manifest_of)
    elif DATASETS.is_dir():  # not in the page, whose executor checks each run itself
        plan = fit_plan_to_files(plan, folder)
    with ExitStack() as stack:
        store = None
        if out is not None:
            from depthlab.studies.folder import open_folder

            store = stack.enter_context(open_folder(Path(out)))
        specs = [each.spec for each in plan.runs]
        opened = _for_study(plan) if _for_study and not executor else _choose(executor, specs)
        async with opened as chosen:
            return await drive(plan, chosen, store, budget=budget)


def analyze(
    source: "Results | Iterable[Record] | str | Path", control: str | None = None
) -> "Analysis":
    """Analyse a study's results, some records, or a results folder, an export or a CSV file."""
    from depthlab.analysis.loose import analyze_records
    from depthlab.analysis.sources import analyze_path
    from depthlab.analysis.study import analyze_study
    from depthlab.studies.results import Results

    if isinstance(source, Results):
        return analyze_study(source, control)
    if isinstance(source, str | Path):
        return analyze_path(Path(source), control)
    return analyze_records(source, control)


def _choose(executor: Executor | None, specs: list[Spec]) -> AbstractAsyncContextManager[Executor]:
    if chosen := executor or _executor:
        return nullcontext(chosen)
    from depthlab.browser_executor import browser_executor

    return browser_executor("auto", specs)
