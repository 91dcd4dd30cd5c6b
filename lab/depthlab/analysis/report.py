"""Writing an analysis to files: JSON, CSV, Markdown and a self-contained HTML report."""

from pathlib import Path

import jinja2

from depthlab.analysis.csv_file import write_comparisons_csv, write_csv
from depthlab.analysis.model import Analysis
from depthlab.analysis.svg import Frame
from depthlab.analysis.text import markdown, sections
from depthlab.errors import LabError
from depthlab.studies.folder import write_atomically
from depthlab.version import __version__

JSON_NAME = "analysis.json"


def html(analysis: Analysis) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    template = environment.get_template("report.html")
    return template.render(
        sections=list(sections(analysis)), frame=Frame, version=__version__
    ).lstrip()


def write_report(analysis: Analysis, folder: Path, source: Path | None = None) -> list[Path]:
    """Replaces an earlier report, but neither its own source nor anybody else's files."""
    texts = {JSON_NAME: analysis.to_json() + "\n", "report.md": markdown(analysis)}
    if analysis.arms:
        # Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark.
        for name, text in (
            ("runs", write_csv(analysis)),
            ("comparisons", write_comparisons_csv(analysis)),
        ):
            texts[f"{name}.csv"] = text if text.isascii() else f"\ufeff{text}"
    texts["report.html"] = html(analysis)
    for path in (folder / name for name in texts):
        if path.exists() and (not _holds_report(folder) or (source and path.samefile(source))):
            raise LabError(f"{path} would be overwritten; choose another folder with --out")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        write_atomically(folder / name, text.encode())
    return [folder / name for name in texts]


def _holds_report(folder: Path) -> bool:
    path = folder / JSON_NAME
    return path.is_file() and b'"provenance"' in path.read_bytes()
