"""Reading the page's exports, results folders and single records into the page."""

import io
import re
import zipfile
import zlib
from array import array
from collections.abc import Awaitable, Callable, Iterator
from itertools import chain
from typing import Any

import msgspec
from msgspec import Raw, Struct

from depthlab.analysis.arms import Arm
from depthlab.errors import LabError
from depthlab.record import Record, parse_record
from depthlab.studies.plan import Plan
from depthlab.studies.results import MANIFEST, decode_file, read_results, sha256

EXPORT_KIND = "depthlab-export"
EXPORT_FORMAT = 1
MAX_IMPORT_BYTES = 500_000_000
RESULT_FILE = re.compile(r"(?!.*(?:^|/)(?:__MACOSX/|\._)).*\.jsonl?", re.DOTALL)


class PlanEntry(Struct, kw_only=True):
    id: str
    title: str
    manifest: Plan | None = None
    study: str = ""  # the text of its study file


class RunEntry(Struct, kw_only=True):
    plan: str
    name: str
    record: Record
    outputs: dict[str, bytes] | None = None  # float32 [example, class], by checkpoint


class _Outputs(Struct):
    selected: list[list[float]]
    final: list[list[float]]


class _ExportedRun(Struct):
    record: Raw
    plan: str = ""
    name: str = ""
    probabilities: Raw = Raw(b"null")
    outputs: Raw = Raw(b"null")


class _Export(Struct):
    runs: list[_ExportedRun]
    plans: list[PlanEntry] = []


class _Header(Struct):
    kind: str = ""


Entries = Iterator[PlanEntry | RunEntry | str]  # text is a problem


async def import_files(
    files: dict[str, bytes],
    add_plan: Callable[[PlanEntry], Awaitable[Any]],
    add_run: Callable[[RunEntry], Awaitable[Any]],
) -> list[str]:
    """Hand over all that can be read of these files, by path. Returns what could not."""
    problems = []
    for entry in read_files(files):
        if isinstance(entry, str):
            problems.append(entry)
        else:
            await (add_plan(entry) if isinstance(entry, PlanEntry) else add_run(entry))
    return problems


def read_files(files: dict[str, bytes]) -> Entries:
    folders = [path.removesuffix(MANIFEST) for path in files if path.split("/")[-1] == MANIFEST]
    for folder in folders:
        yield from _guarded(f"{folder}: " * bool(folder), _read_folder(folder, files))
    for path, content in files.items():
        if path.lower().endswith(".zip"):
            yield from _guarded(f"{path}: ", _read_zip(content))
        elif not path.startswith(tuple(folders)):
            yield from _guarded("", _read_json(path, content))


def _guarded(where: str, entries: Entries) -> Entries:
    try:
        yield from entries
    except LabError as error:
        yield f"{where}{error}"


def _read_zip(content: bytes) -> Entries:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [each for each in archive.infolist() if RESULT_FILE.fullmatch(each.filename)]
            if sum(each.file_size for each in members) > MAX_IMPORT_BYTES:
                raise LabError(f"it unpacks to more than {MAX_IMPORT_BYTES:,} bytes")
            files = {each.filename.replace("\\", "/"): archive.read(each) for each in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError) as error:
        raise LabError(str(error)) from None
    if not files:
        raise LabError("it holds no results")
    yield from read_files(files)


def _read_folder(folder: str, files: dict[str, bytes]) -> Entries:
    results = read_results(lambda name: files.get(folder + name))
    yield from (f"{name} is {each.kind}: {each.reason}" for name, each in results.faults.items())
    if fault := results.selection_fault():
        raise LabError(f"the selection of rates cannot be trusted: {fault}")
    if not results.records:
        raise LabError(f"{MANIFEST} came without usable records; import its whole folder")
    # The same folder gets the same id, also after it has grown; another machine's gets another.
    id = sha256(files[folder + MANIFEST] + next(iter(results.digests.values())).encode())[:16]
    yield PlanEntry(id=id, title=results.plan.title or "Imported study", manifest=results.plan)
    for name, record in results.records.items():
        fault = _fault(record)
        yield f"{name}: {fault}" if fault else RunEntry(plan=id, name=name, record=record)


def _read_json(path: str, content: bytes) -> Entries:
    if decode_file(path, content, _Header).kind != EXPORT_KIND:
        record = decode_file(path, content, Record)
        if fault := _fault(record):
            raise LabError(f"{path}: {fault}")
        yield PlanEntry(id="records", title="Imported records")
        yield RunEntry(plan="records", name=sha256(msgspec.json.encode(record))[:16], record=record)
        return
    export = decode_file(path, content, _Export)
    other = PlanEntry(id=sha256(content)[:16], title=path)
    plans, sent = {plan.id: plan for plan in export.plans}, set()
    for number, run in enumerate(export.runs, 1):
        try:
            record = parse_record(bytes(run.record))
            if fault := _fault(record):
                raise LabError(fault)
            outputs = _outputs(record, run)
        except LabError as error:
            yield f"{path}, run {number}: {error}"
            continue
        plan = plans.get(run.plan, other)
        if plan.id not in sent:
            sent.add(plan.id)
            yield plan
        yield RunEntry(plan=plan.id, name=run.name or str(number), record=record, outputs=outputs)


def _fault(record: Record) -> str | None:
    """Why the page must not list this record's scores."""
    if test := record.test:
        if record.status != "completed":
            return f"it is {record.status} but has test scores"
        named = {*test.labels, *test.selected.predictions, *test.final.predictions}
        if not named <= set(range(len(record.data.classes))):
            return "a label or prediction is not one of its classes"
    problems = Arm("", 0).add("", record)
    return next((each.reason for each in problems if each.kind == "tampered"), None)


def _outputs(record: Record, run: _ExportedRun) -> dict[str, bytes] | None:
    field = "outputs" if record.spec.loss == "squared-error" else "probabilities"
    try:
        given = msgspec.json.decode(getattr(run, field), type=_Outputs | None)
    except msgspec.ValidationError as error:
        raise LabError(f"{field}: {error}") from None
    if given is None or record.test is None:
        return None
    tables = {"selected": given.selected, "final": given.final}
    shape = [len(record.data.classes)] * len(record.test.labels)
    if any(list(map(len, rows)) != shape for rows in tables.values()):
        raise LabError(f"{field}: expected one value for each test example and class")
    return {name: array("f", chain.from_iterable(rows)).tobytes() for name, rows in tables.items()}
