"""The limits of an import. Each is checked as early as the format allows."""

from depthlab.data.manifest import MAX_CLASSES, MAX_FEATURES
from depthlab.errors import LabError
from depthlab.spec import MAX_EXAMPLES

LIMITS = {
    "bytes": 4_000_000_000,
    "unpacked bytes": 4_000_000_000,
    "bytes of values in memory": 1_000_000_000,
    "examples": MAX_EXAMPLES,
    "features": MAX_FEATURES,
    "classes": MAX_CLASSES,
    "lines": 10_000_000,  # blank ones too
    "characters in one row": 4_000_000,
}
MAX_PAGE_BYTES = 1_000_000_000  # the page holds every file in memory, but for loose images


def check_limit(where: str, count: int, what: str) -> None:
    if count > LIMITS[what]:
        raise LabError(f"{where}: {count:,} {what} are more than the limit of {LIMITS[what]:,}")
