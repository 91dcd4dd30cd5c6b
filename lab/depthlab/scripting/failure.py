"""Why a script ended, told in its own lines."""

from collections.abc import Callable
from traceback import StackSummary, TracebackException

from msgspec import Struct

from depthlab.errors import LabError

MAX_CHARACTERS = 20_000


class Failure(Struct):
    text: str
    line: int | None  # the innermost of the script's lines


def describe_failure(error: BaseException, is_script: Callable[[str], bool]) -> Failure:
    """`is_script` tells the user's file names from those of libraries."""
    if isinstance(error, AttributeError | TypeError) and "'coroutine'" in str(error):
        error.add_note("Is an `await` missing before depthlab.run or depthlab.run_study?")
    report = TracebackException.from_exception(error)
    _keep_frames(report, is_script)
    text = "".join(report.format()).replace(f"{LabError.__module__}.LabError", "LabError")
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n[…]\n{text[-MAX_CHARACTERS // 2 :]}"
    if isinstance(error, SyntaxError) and is_script(error.filename or ""):
        return Failure(text, error.lineno)
    return Failure(text, report.stack[-1].lineno if report.stack else None)


def _keep_frames(report: TracebackException, is_script: Callable[[str], bool]) -> None:
    report.stack = StackSummary.from_list([f for f in report.stack if is_script(f.filename)])
    for linked in (report.__cause__, report.__context__, *(report.exceptions or ())):
        if linked:
            _keep_frames(linked, is_script)
