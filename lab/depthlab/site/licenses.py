"""The licences of all that the site holds and that others wrote."""

import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from depthlab.data.dataset import builtin_datasets, open_dataset
from depthlab.paths import CHECKOUT
from depthlab.site.node import NODE_MODULES

LICENSE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
PYTHON_NOTICE = (
    "Pyodide holds CPython and its standard library, copyright the Python Software Foundation, "
    "under the PSF License Agreement: https://docs.python.org/3/license.html"
)


def license_text(metafile: Path, wheels: Iterable[Path]) -> str:
    sections = [
        ("Depth Lab", (CHECKOUT / "LICENSE").read_text("utf-8")),
        *((f"Dataset {name}", open_dataset(name).manifest.credit) for name in builtin_datasets()),
        *map(_npm_section, sorted({"pyodide", *_bundled_packages(metafile)})),
        ("CPython", PYTHON_NOTICE),
        *map(_wheel_section, wheels),
    ]
    return "\n".join(f"{title}\n{'=' * len(title)}\n\n{text.strip()}\n" for title, text in sections)


def _bundled_packages(metafile: Path) -> Iterator[str]:
    for output in json.loads(metafile.read_bytes())["outputs"].values():
        for source in output["inputs"]:
            if found := re.match(
                r".*?node_modules/((?:.*node_modules/)?(?:@[^/]+/)?[^/]+)", source
            ):
                yield found[1]


def _npm_section(name: str) -> tuple[str, str]:
    folder = NODE_MODULES / name
    package = json.loads((folder / "package.json").read_bytes())
    files = [path for path in sorted(folder.iterdir()) if LICENSE_FILE.match(path.name)]
    texts = [path.read_text("utf-8") for path in files] or [
        f"Licence text: https://spdx.org/licenses/{package['license']}.html\n"
        f"Source: {package.get('homepage') or package['repository']['url']}"
    ]
    return f"{package['name']} {package['version']} ({package['license']})", "\n".join(texts)


def _wheel_section(wheel: Path) -> tuple[str, str]:
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/licenses/" in name]
        texts = [archive.read(name).decode() for name in names]
    return " ".join(wheel.name.split("-")[:2]), "\n".join(texts)
