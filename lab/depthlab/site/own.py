"""The types and limits that the page's own-data dialog takes from Python."""

from depthlab.data.own.bridge import Built, Report
from depthlab.data.own.folders import IMAGE_SUFFIXES
from depthlab.data.own.limits import LIMITS, MAX_PAGE_BYTES
from depthlab.data.own.options import MAX_SIDE, Options
from depthlab.site import typescript
from depthlab.studies.results import RESULTS_MARKS
from depthlab.weights import ModelData


def own_module() -> str:
    constants = {
        "DEFAULT_OPTIONS: Options": Options(),
        "IMAGE_SUFFIXES": sorted(IMAGE_SUFFIXES),
        "IMPORT_LIMITS": LIMITS,
        "MAX_PAGE_BYTES": MAX_PAGE_BYTES,
        "MAX_SIDE": MAX_SIDE,
        "RESULTS_MARKS": RESULTS_MARKS,
    }
    return typescript.module([Options, Report, Built, ModelData], constants)
