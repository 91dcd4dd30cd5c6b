"""Building the static site."""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path

import jinja2

from depthlab.paths import DATASETS, SITE, WEB
from depthlab.site.generate import generated_files
from depthlab.site.node import bundle

ASSET_LIST = "depthlab-assets.json"


def build_site() -> None:
    write_generated()
    with tempfile.TemporaryDirectory() as temporary:
        site = Path(temporary)
        workers = {path.stem: path for path in WEB.rglob("*.worker.ts")}
        bundle({"main": WEB / "main.tsx", **workers}, site / "assets")
        # One name for all scripts of a build, so that no cache can mix two builds.
        version = hashlib.sha256(json.dumps(_hashes(site)).encode()).hexdigest()[:12]
        assets = (site / "assets").rename(site / f"assets-{version}")
        shutil.copytree(DATASETS, site / "data")
        template = jinja2.Template((WEB / "index.html.j2").read_text("utf-8"), autoescape=True)
        (site / "index.html").write_text(template.render(assets=assets.name), "utf-8")
        (site / ASSET_LIST).write_text(json.dumps({"format": 1, "sha256": _hashes(site)}, indent=1))
        shutil.rmtree(SITE, ignore_errors=True)
        shutil.copytree(site, SITE)
        SITE.chmod(0o755)  # a temporary folder is private


def write_generated() -> None:
    folder = WEB / "generated"
    folder.mkdir(exist_ok=True)
    for name, content in generated_files():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def _hashes(site: Path) -> dict[str, str]:
    return {
        path.relative_to(site).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in sorted(site.rglob("*"))
        if path.is_file()
    }
