"""Building the static site."""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path

import jinja2

from depthlab.paths import DATASETS, SITE, WEB
from depthlab.site import pyodide
from depthlab.site.generate import generated_files
from depthlab.site.licenses import license_text
from depthlab.site.node import bundle
from depthlab.site.page_module import page_module

ASSET_LIST = "depthlab-assets.json"


def build_site() -> None:
    write_generated()
    with tempfile.TemporaryDirectory() as temporary:
        site, metafile = Path(temporary, "site"), Path(temporary, "meta.json")
        assets = _write_scripts(site, metafile)
        shutil.copytree(DATASETS, site / "data")
        pyodide.copy_runtime(site)
        (site / "licenses.txt").write_text(license_text(metafile, pyodide.wheels()), "utf-8-sig")
        template = jinja2.Template((WEB / "index.html.j2").read_text("utf-8"), autoescape=True)
        (site / "index.html").write_text(template.render(assets=assets), "utf-8")
        write_service_worker(site)
        (site / ASSET_LIST).write_text(json.dumps({"format": 1, "sha256": _hashes(site)}, indent=1))
        shutil.rmtree(SITE, ignore_errors=True)
        shutil.copytree(site, SITE)


def write_generated() -> None:
    folder = WEB / "generated"
    folder.mkdir(exist_ok=True)
    for name, content in (*generated_files(), ("page.ts", page_module())):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def write_service_worker(site: Path) -> None:
    """It may cache only the files whose path changes with their bytes, and the index."""
    hashes = {
        path: digest[:16]  # enough to tell builds apart, and the list is fetched before Run
        for path, digest in _hashes(site).items()
        if path == "index.html" or path.startswith(("assets-", "pyodide-")) or ".shard" in path
    }
    entry = {"service-worker": WEB / "offline" / "service-worker.ts"}
    bundle(entry, site, "--splitting=false", "--format=iife")
    script = site / "service-worker.js"
    script.write_text(f"const HASHES = {json.dumps(hashes)};\n{script.read_text('utf-8')}", "utf-8")


def _write_scripts(site: Path, metafile: Path) -> str:
    """Returns their folder: one name for a whole build, so that no cache can mix two builds."""
    assets = site / "assets"
    workers = {path.stem: path for path in WEB.rglob("*.worker.ts")}
    bundle({"main": WEB / "main.tsx", **workers}, assets, f"--metafile={metafile}")
    pyodide.write_package(assets / "depthlab.zip")
    shutil.copyfile(WEB / "icon.svg", assets / "icon.svg")
    version = hashlib.sha256(json.dumps(_hashes(assets)).encode()).hexdigest()[:12]
    return assets.rename(site / f"assets-{version}").name


def _hashes(site: Path) -> dict[str, str]:
    return {
        path.relative_to(site).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in sorted(site.rglob("*"))
        if path.is_file()
    }
