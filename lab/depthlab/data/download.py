"""Checksummed downloads from mirrors into the user's cache."""

from collections.abc import Sequence
from pathlib import Path

import pooch

from depthlab.errors import LabError

STALL_SECONDS = 30


def download(name: str, checksum: str, mirrors: Sequence[str], cache: Path | None = None) -> Path:
    """Fetch a file from the first mirror that gives the right bytes. Only those are cached."""
    failures = []
    for mirror in mirrors:
        try:
            downloader = pooch.HTTPDownloader(timeout=STALL_SECONDS)
            folder = cache or pooch.os_cache("depthlab")
            return Path(pooch.retrieve(mirror + name, checksum, path=folder, downloader=downloader))
        except (OSError, ValueError) as error:
            failures.append(f"  {mirror}{name}: {error}")
    raise LabError("\n".join([f"could not download {name}:", *failures]))
