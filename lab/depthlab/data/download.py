"""Checksummed downloads from mirrors into the user's cache."""

import http.client
import os
import shutil
import sys
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path

import pooch
from rich.console import Console
from rich.progress import wrap_file

from depthlab.errors import LabError
from depthlab.version import __version__

STALL_SECONDS = 30


def download(name: str, checksum: str, mirrors: Sequence[str]) -> Path:
    """Fetch a file from the first mirror that gives the right bytes. Only those are cached."""
    cache = os.environ.get("DEPTHLAB_CACHE") or pooch.os_cache("depthlab")
    cached_name = f"{checksum.partition(':')[2][:16]}-{name}"  # the same for every mirror
    failures = []
    for url in (mirror + name for mirror in mirrors):
        try:
            return Path(pooch.retrieve(url, checksum, cached_name, cache, downloader=_fetch))
        except (OSError, http.client.HTTPException) as error:
            failures.append(f"  {url}: {error}")
        except ValueError:
            failures.append(f"  {url}: what it sent does not match the checksum")
    raise LabError("\n".join([f"could not download {name}:", *failures]))


def _fetch(url: str, target: str, _: object) -> None:
    """pooch's own downloader unpacks a .gz file that comes with `Content-Encoding: gzip`."""
    request = urllib.request.Request(url, headers={"User-Agent": f"depthlab/{__version__}"})
    try:
        response = urllib.request.urlopen(request, timeout=STALL_SECONDS)
    except urllib.error.HTTPError as error:
        error.close()
        raise
    size, console = response.length or 0, Console(stderr=True)
    shown = wrap_file(
        response, size, console=console, transient=True, disable=not sys.stderr.isatty()
    )
    with response, shown as source, Path(target).open("wb") as file:
        shutil.copyfileobj(source, file)
        if file.tell() < size:
            raise OSError(f"it broke off after {file.tell():,} of {size:,} bytes")
