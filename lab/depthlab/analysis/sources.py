"""What `depthlab analyze` reads: a results folder, an export from the page, or a CSV file."""

from functools import partial
from pathlib import Path

from depthlab.analysis.cohort import with_problems
from depthlab.analysis.csv_file import analyze_csv
from depthlab.analysis.export import analyze_export
from depthlab.analysis.loose import analyze_records, parse_records
from depthlab.analysis.model import Analysis, Problem
from depthlab.analysis.study import analyze_study
from depthlab.errors import LabError
from depthlab.studies.results import MANIFEST, RUNS, read_file_in, read_results

MAX_FILE_BYTES = 2 * 1024**3


def analyze_path(path: Path, control: str | None = None, test_size: int | None = None) -> Analysis:
    if not path.exists():
        raise LabError(f"{path}: there is no such file or folder")
    try:
        if folder := results_folder(path):
            return _analyze_folder(folder, control)
        if path.stat().st_size > MAX_FILE_BYTES:
            raise LabError(f"it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        text = path.read_bytes().decode("utf-8-sig")
        if path.suffix.lower() == ".json" or text.lstrip().startswith("{"):
            return analyze_export(text.encode(), control, path.stem)
        return analyze_csv(text, control, test_size, path.stem)
    except UnicodeDecodeError:
        raise LabError(f"{path}: not UTF-8 text; save it as “CSV UTF-8”") from None
    except LabError as error:
        raise LabError(f"{path}: {error}") from None


def results_folder(path: Path) -> Path | None:
    """The results folder that a path means: itself, or the one whose manifest or runs it is."""
    if path.name in (RUNS, MANIFEST) and (path.parent / MANIFEST).is_file():
        return path.parent
    return path if path.is_dir() else None


def _analyze_folder(folder: Path, control: str | None) -> Analysis:
    files = [path for path in sorted(folder.glob(f"{RUNS}/*.json")) if path.name[0] != "."]
    if not (folder / MANIFEST).is_file():
        if not files:
            raise LabError(f"not a results folder: it holds neither {MANIFEST} nor {RUNS}/*.json")
        records, problems = parse_records({path.stem: path.read_bytes() for path in files})
        reason = "without it, nothing shows whether runs are missing or were changed"
        problems.append(Problem(run=MANIFEST, arm="", kind="missing", reason=reason))
        return with_problems(
            problems, analyze_records(records, control, title=folder.resolve().name)
        )
    results = read_results(partial(read_file_in, folder))
    named = {run.name for run in results.plan.runs} | results.faults.keys()
    reason = "the manifest does not name it, so it was not read"
    strays = [
        Problem(run=path.name, arm="", kind="not-compared", reason=reason, required=False)
        for path in files
        if path.stem not in named
    ]
    return with_problems(strays, analyze_study(results, control))
