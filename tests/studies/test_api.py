import asyncio
import json
import subprocess
import sys

import pytest

import depthlab
from studies.fakes import STUDY, FakeExecutor, invoke

WITHOUT_OTHER_PACKAGES = """
import asyncio, pathlib, sys
for name in ("numpy", "scipy", "rich", "typer", "filelock", "jinja2", "playwright", "torch"):
    sys.modules[name] = None
import depthlab, depthlab.paths
from depthlab.experiments.finite_sum import exact
depthlab.paths.DATASETS = pathlib.Path("absent, as in the page")

class Replay:
    slots = 1
    async def run(self, job):
        return depthlab.record.parse_record(pathlib.Path(f"runs/{job.name}.json").read_bytes())

depthlab.set_executor(Replay())
results = asyncio.run(depthlab.run_study(sys.argv[1]))
same = str(depthlab.analyze(".")) == str(depthlab.analyze(results))
print(*depthlab.analyze(results).comparisons, len(exact().curves), same)
"""


@pytest.fixture
def executor():
    depthlab.set_executor(fake := FakeExecutor())
    yield fake
    depthlab.set_executor(None)


def test_a_study_built_in_python_runs_on_the_default_executor(executor):
    arms = {"dense": {}, "dropped": {"drop": (0.5, 0, 0, 0)}}
    results = asyncio.run(depthlab.run_study(depthlab.Study(seeds=[1, 2], arms=arms)))
    assert len(executor.jobs) == 4
    assert depthlab.analyze(results).comparisons["dropped"].final_accuracy.n == 2
    assert "dropped" in depthlab.analyze(results.records.values()).comparisons


def test_fields_overlay_a_spec(executor):
    spec = depthlab.parse_spec(preset="tiny", epochs=2)
    record = asyncio.run(depthlab.run(spec, seed=5, preset="wide"))
    assert (record.spec.epochs, record.spec.seed, record.spec.hidden[0]) == (2, 5, 512)
    with pytest.raises(depthlab.LabError, match="lr"):
        asyncio.run(depthlab.run(lr=-1))


def test_studies_and_analysis_need_only_msgspec(tmp_path, executor):
    asyncio.run(depthlab.run_study(STUDY, tmp_path))
    command = [sys.executable, "-c", WITHOUT_OTHER_PACKAGES, STUDY]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "dropped 6 True\n"


def test_run_trains_a_tuned_study_in_chromium(tmp_path):
    (tmp_path / "study.toml").write_text("""
        seeds = [1, 2]
        base = { preset = "tiny", epochs = 2, train_size = 1000, test_size = 200 }
        tuning.lr = [0.05, 1e20]
        arms.dense = {}
        arms.dropped = { drop = [0.1, 0.2, 0.3, 0.4] }
        arms.replacement = { sampler = "replacement" }
    """)
    out = tmp_path / "out"
    assert "9 completed, 3 diverged" in invoke("run", tmp_path / "study.toml", "--out", out).stdout
    analysis = json.loads(invoke("analyze", out, "--json", "--require-complete").stdout)
    assert set(analysis["selected_rates"].values()) == {0.05}
    assert analysis["comparisons"]["dropped"]["final_accuracy"]["n"] == 2
    assert "example order by design" in analysis["comparisons"]["replacement"]["notes"][0]


def test_run_hands_a_cnn_to_the_trainer(tmp_path):
    study = "base = { architecture = 'cnn', hidden = [4, 4, 4, 4], residual = false }"
    (tmp_path / "cnn.toml").write_text(study)
    with pytest.raises(depthlab.LabError, match="depthlab-train"):
        invoke("run", tmp_path / "cnn.toml", "--out", tmp_path / "out")
