"""The checks of `depthlab parity`. Each prints what it finds, and raises LabError if it fails."""

from collections.abc import Awaitable, Sequence

import msgspec

from depthlab.errors import LabError
from depthlab.oracle import Case
from depthlab.parity.browsers import BROWSERS
from depthlab.parity.remote import Remote, remote_lab
from depthlab.record import Record

# The reference's validation loss after the first epoch of the default run.
FIRST_EPOCH_LOSS, EPOCH_TOLERANCE = 0.486236, 1e-3


async def failed_checks(
    browser: str, backends: Sequence[str], cases: Sequence[Case], page: bool
) -> list[str]:
    failed = []

    async def attempt(name: str, check: Awaitable[None]) -> None:
        try:
            await check
        except LabError as error:
            failed.append(name)
            print(f"{name:7} FAILED: {error}")

    with remote_lab() as remote:
        async with BROWSERS[browser](remote.url):
            print(f"Browser: {await remote.call('open')}")
            for backend in backends:
                await attempt(backend, _parity(remote, backend, cases))
            await attempt("run", _default_run(remote))
            if page:
                await attempt("page", _comparison(remote))
    return failed


async def _parity(remote: Remote, backend: str, cases: Sequence[Case]) -> None:
    failures = 0
    for case in cases:
        report = await remote.call("parity", backend, case)
        # A NaN arrives as null.
        value, norm = (
            float("nan") if report[key] is None else report[key]
            for key in ("worstValue", "worstNorm")
        )
        print(
            f"{backend:7} {case.name:15} {'FAILED' if report['failures'] else 'passed'}"
            f"  {report['tensors']:3} tensors, worst value {value:.1e}, worst norm {norm:.1e}",
            flush=True,
        )
        for failure in report["failures"][:3]:
            print(f"        {failure}")
        failures += len(report["failures"])
    if failures:
        raise LabError(f"{failures} tensors differ from the reference")
    record = await _run(remote, {"backend": backend, "epochs": 1, "test_size": 0})
    print(f"{backend:7} {'one real epoch':15} passed  {_summary(record)}", flush=True)


async def _default_run(remote: Remote) -> None:
    record = await _run(remote, {})
    accuracy = record.test.final.accuracy if record.test else 0
    print(f"{'run':7} {'the default':15} passed  {_summary(record)}, test accuracy {accuracy:.2%}")
    for each in record.attempts:
        print(f"        {each.backend}: {each.reason}")


async def _run(remote: Remote, fields: dict[str, object]) -> Record:
    record = msgspec.convert(await remote.call("run", fields), Record)
    if record.status != "completed":
        raise LabError(f"the run {record.status}: {record.reason}")
    if not abs(record.history[0].validation.loss - FIRST_EPOCH_LOSS) <= EPOCH_TOLERANCE:
        raise LabError(f"{_summary(record)}, but the reference has {FIRST_EPOCH_LOSS}")
    return record


def _summary(record: Record) -> str:
    loss, environment = record.history[0].validation.loss, record.environment
    return f"on {environment.device} ({environment.variant}): first epoch's loss {loss:.6f}"


async def _comparison(remote: Remote) -> None:
    shown, reloaded = await remote.call("compare"), await remote.call("reload")
    if reloaded != shown:
        raise LabError(f"it showed {shown}, and after a reload {reloaded}")
    print(f"{'page':7} {'run and reload':15} passed  {shown['sentence']}")
