"""Both distributions, installed as a user would: in a clean environment, away from the checkout.

From wheels by default. With DEPTHLAB_INSTALL=git, from a git URL of the last commit.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import venv
from importlib.metadata import version

import pytest

from depthlab.paths import CHECKOUT

STUDY = """
seeds = [1, 2]
[base]
preset = "tiny"
train_size = 1000
epochs = 1
[arms]
dense = {}
dropped = { drop = [0.1, 0.2, 0.3, 0.4] }
"""

pytestmark = pytest.mark.timeout(900)


def output_of(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def built_wheels(folder):
    """From a copy of the sources alone, so that nothing built earlier can help."""
    listed = output_of(
        "git", "ls-files", "-z", "--cached", "-o", "--exclude-standard", cwd=CHECKOUT
    )
    for name in listed.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / "source" / name)
    build = (sys.executable, "-m", "pip", "wheel", "--no-deps", "./source", "./source/trainer")
    output_of(*build, cwd=folder)
    shutil.rmtree(folder / "source")
    return next(folder.glob("depthlab-*.whl")), next(folder.glob("depthlab_trainer-*.whl"))


def test_installed_lab_and_trainer_train_alike(tmp_path, monkeypatch, open_lab):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    if os.environ.get("DEPTHLAB_INSTALL") == "git":
        lab = f"git+{CHECKOUT.as_uri()}"
        trainer = f"{lab}#subdirectory=trainer"
    else:
        lab, trainer = built_wheels(tmp_path)
    venv.create(tmp_path / "environment", symlinks=True)
    programs = tmp_path / "environment" / "bin"
    pip = (sys.executable, "-m", "pip", "--python", programs / "python")
    output_of(*pip, "install", "--no-compile", lab, cwd=tmp_path)
    assert not list(tmp_path.glob("environment/lib/*/site-packages/torch"))

    serve = [programs / "depthlab", "serve", "--port", "0", "--no-open"]
    with subprocess.Popen(serve, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            page = open_lab(re.search(r"http://\S+", server.stdout.readline())[0])
            spec = {"preset": "tiny", "train_size": 1000, "epochs": 1, "seed": 1}
            in_page = page.evaluate("spec => depthlab.run(spec)", spec)
            page.get_by_role("button", name="Run", exact=True).click()
            # A verdict needs the engine, the data and the page's Python.
            page.locator(".findings .verdict").first.wait_for(timeout=240_000)
        finally:
            server.terminate()

    torch = f"torch=={version('torch').split('+')[0]}"
    output_of(*pip, "install", "--no-compile", trainer, torch, cwd=tmp_path)
    (tmp_path / "study.toml").write_text(STUDY)
    output_of(programs / "depthlab-train", "study.toml", "--out", "out", cwd=tmp_path)
    analyze = (programs / "depthlab", "analyze", "out", "--json", "--require-complete")
    assert json.loads(output_of(*analyze, cwd=tmp_path))["comparisons"].keys() == {"dropped"}
    records = [json.loads(path.read_bytes()) for path in tmp_path.glob("out/runs/*.json")]
    (twin,) = [r for r in records if r["arm"] == "dense" and r["spec"]["seed"] == 1]
    assert twin["hashes"] == in_page["hashes"]
    losses = [record["test"]["final"]["loss"] for record in (twin, in_page)]
    assert losses[0] == pytest.approx(losses[1], abs=1e-3)
