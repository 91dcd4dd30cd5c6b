import asyncio
import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from depthlab import LabError, analyze
from depthlab.studies.command import run_study
from depthlab.studies.folder import open_folder
from studies.fakes import STUDY, TUNED, FakeExecutor, plan_of, run_plan

HANGS_AT_THE_TENTH_RUN = """
import asyncio, pathlib, signal, sys
from depthlab.studies.command import run_study
from studies.fakes import TUNED, FakeExecutor, plan_of

class Hanging(FakeExecutor):
    async def run(self, job):
        if len(self.jobs) == 9:
            print("hanging", file=sys.__stderr__, flush=True)
            await asyncio.sleep(600)
        return await super().run(job)

signal.signal(signal.SIGINT, signal.default_int_handler)
asyncio.run(run_study(plan_of(TUNED), pathlib.Path(sys.argv[1]), Hanging()))
"""


def contents(folder, pattern="**/*.json*"):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob(pattern)}


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_the_same_command_resumes_after_a_signal(tmp_path, stop):
    search = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    with subprocess.Popen(
        [sys.executable, "-c", HANGS_AT_THE_TENTH_RUN, tmp_path],
        env=os.environ | {"PYTHONPATH": search},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stderr.readline() == "hanging\n"
        process.send_signal(stop)
        output, _ = process.communicate()
    assert ("the same command resumes" in output) == (stop == signal.SIGINT)
    executor = FakeExecutor()
    run_plan(TUNED, tmp_path, executor)
    assert len(executor.jobs) == 14 - 9
    assert analyze(tmp_path).complete


@pytest.mark.parametrize("failing_write", range(1, 34))
def test_a_disk_that_fills_at_any_write_loses_no_saved_run(tmp_path, monkeypatch, failing_write):
    study, writes = STUDY.replace("1, 2, 3", "1, 2") + "tuning.lr = [0.01, 0.03]", []

    def fsync(descriptor):
        writes.append(descriptor)
        if len(writes) >= failing_write:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size - 5)
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(LabError, match=r"No space left.*resumes"):
        asyncio.run(run_study(plan_of(study), tmp_path, FakeExecutor()))
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    saved, executor = contents(tmp_path, "runs/*.json"), FakeExecutor()
    run_plan(study, tmp_path, executor)
    assert len(executor.jobs) == 8 - len(saved)
    assert saved.items() <= contents(tmp_path).items()
    assert analyze(tmp_path).complete


def test_a_save_cut_off_before_its_rename_is_finished(tmp_path):
    run_plan(STUDY, tmp_path)
    (tmp_path / "runs/main--dense--3.json").rename(tmp_path / "runs/.main--dense--3.json.partial")
    executor = FakeExecutor()
    run_plan(STUDY, tmp_path, executor)
    assert not executor.jobs


@pytest.mark.parametrize(
    "other",
    [STUDY.replace("epochs = 3", "epochs = 4"), STUDY.replace("1, 2, 3", "4"), TUNED],
    ids=["epochs", "seeds", "tuning"],
)
def test_another_study_is_refused_and_changes_nothing(tmp_path, other):
    run_plan(STUDY, tmp_path)
    before = contents(tmp_path)
    with pytest.raises(LabError, match="holds another study"):
        run_plan(other, tmp_path)
    assert contents(tmp_path) == before


def test_a_changed_dataset_makes_another_study(tmp_path):
    plan = plan_of(STUDY)
    with open_folder(tmp_path) as store:
        plan.datasets = {"mine.dlab": "before"}
        store.begin(plan)
        plan.datasets = {"mine.dlab": "after"}
        with pytest.raises(LabError, match=r"mine\.dlab has changed"):
            store.begin(plan)


def test_results_without_a_manifest_are_left_alone(tmp_path):
    run_plan(STUDY, tmp_path)
    (tmp_path / "manifest.json").unlink()
    with pytest.raises(LabError, match=r"no manifest\.json"):
        run_plan(STUDY, tmp_path)


def test_a_study_may_gain_seeds(tmp_path):
    run_plan(TUNED, tmp_path)
    executor = FakeExecutor()
    run_plan(TUNED.replace("1, 2, 3", "1, 2, 3, 4"), tmp_path, executor)
    assert [job.spec.seed for job in executor.jobs] == [4, 4]
    assert analyze(tmp_path).comparisons["dropped"].final_accuracy.n == 4


def test_a_folder_serves_one_command_at_a_time(tmp_path):
    with open_folder(tmp_path), pytest.raises(LabError, match="in use"):
        run_plan(STUDY, tmp_path)


def test_a_damaged_record_is_set_aside_and_trained_again(tmp_path):
    run_plan(STUDY, tmp_path)
    (tmp_path / "runs/main--dense--2.json").write_text("{")
    executor = FakeExecutor()
    run_plan(STUDY, tmp_path, executor)
    assert [job.name for job in executor.jobs] == ["main--dense--2"]
    assert list(contents(tmp_path, "set-aside/*").values()) == [b"{"]


def test_a_frozen_selection_needs_its_evidence(tmp_path):
    run_plan(TUNED, tmp_path)
    next(tmp_path.glob("runs/tuning*")).unlink()
    with pytest.raises(LabError, match="frozen with tuning--"):
        run_plan(TUNED, tmp_path)
    (tmp_path / "selection.json").unlink()
    executor = FakeExecutor()
    run_plan(TUNED, tmp_path, executor)
    assert len(executor.jobs) == 1
    assert analyze(tmp_path).complete


def test_a_dry_run_lists_the_runs_and_writes_nothing(tmp_path, capsys):
    executor = FakeExecutor(slots=2, estimate=60)
    asyncio.run(run_study("stochastic-depth", tmp_path / "out", executor, dry_run=True))
    output = capsys.readouterr().out
    assert "45 runs: 6 pilot, 15 tuning, 15 main, 9 fidelity." in output
    assert "22.5 min, 2 at a time (0.75 device-hours)" in output
    assert "main--sd_constant--102" in output
    assert not executor.jobs
    assert not list(tmp_path.iterdir())


def test_an_arms_name_is_printed_as_it_is(tmp_path, capsys):
    plan = plan_of('seeds = [1]\narms."[/bold] :smile: {0}" = {}')
    asyncio.run(run_study(plan, tmp_path, FakeExecutor()))
    assert "[/bold] :smile: {0}" in capsys.readouterr().out
