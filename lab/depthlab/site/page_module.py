"""What the user interface takes from Python: lab/web/generated/page.ts."""

from depthlab.analysis.model import Analysis
from depthlab.page.imports import EXPORT_FORMAT, EXPORT_KIND, MAX_IMPORT_BYTES
from depthlab.page.studies import StudyOutline
from depthlab.site import typescript
from depthlab.site.pyodide import runtime_folder
from depthlab.studies.plan import DEFAULT_SEEDS, MAX_RUNS, Plan
from depthlab.studies.study import MAX_STUDY_BYTES, builtin_studies, parse_study


def page_module() -> str:
    studies = {name: parse_study(text) for name, text in builtin_studies().items()}
    constants = {
        "PYODIDE_FOLDER": runtime_folder(),
        "STUDY_TITLES: Record<string, string>": {name: s.title for name, s in studies.items()},
        "HISTORICAL_RECIPE": studies["stochastic-depth"].cohorts["fidelity"].base,
        "DEFAULT_SEED_COUNT": len(DEFAULT_SEEDS),
        "MAX_RUNS": MAX_RUNS,
        "MAX_STUDY_BYTES": MAX_STUDY_BYTES,
        "MAX_IMPORT_BYTES": MAX_IMPORT_BYTES,
        "EXPORT_HEADER": {"kind": EXPORT_KIND, "format": EXPORT_FORMAT},
    }
    return typescript.module([Analysis, Plan, StudyOutline], constants)
