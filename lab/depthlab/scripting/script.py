"""A script with a notebook's conventions: `await` at the top, and its last value shown."""

import ast
import inspect
import linecache
from collections.abc import Callable
from typing import Any

from depthlab.analysis.figures import Chart, Table
from depthlab.analysis.model import Analysis
from depthlab.api import analyze
from depthlab.record import Record
from depthlab.studies.results import Results

Namespace = dict[str, Any]


class Script:
    """Raises SyntaxError before anything has run."""

    def __init__(self, source: str, filename: str) -> None:
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        tree = ast.parse(source, filename)
        value = ast.parse("None", mode="eval")
        if tree.body and isinstance(last := tree.body[-1], ast.Expr):
            tree.body.pop()
            value.body = last.value
        self._codes = (
            compile(tree, filename, "exec", flags, dont_inherit=True),
            compile(value, filename, "eval", flags, dont_inherit=True),
        )

    @property
    def awaits(self) -> bool:
        return any(code.co_flags & inspect.CO_COROUTINE for code in self._codes)

    async def run(self, namespace: Namespace, show: Callable[[Analysis], None]) -> None:
        def display(*values: object) -> None:
            """Show an analysis, a record, a study's results, a chart or a table."""
            for value in values:
                if analysis := _as_analysis(value):
                    show(analysis)
                else:
                    print(repr(value))

        namespace.setdefault("__name__", "__main__")
        namespace["display"] = display
        for code in self._codes:
            value = eval(code, namespace)
            if code.co_flags & inspect.CO_COROUTINE:
                value = await value
        if inspect.iscoroutine(value):
            value.close()
            print(f"{value.__name__}() has not run: put `await` before it.")
        elif value is not None:
            display(value)


def _as_analysis(value: object) -> Analysis | None:
    match value:
        case Analysis():
            return value
        case Results():
            return analyze(value)
        case Record():
            return analyze([value])
        case list() | tuple() if value and all(isinstance(each, Record) for each in value):
            return analyze(value)
        case Chart():
            return Analysis(title=value.title, charts=[value])
        case Table():
            return Analysis(title=value.title, tables=[value])
    return None
