"""The Ray executor, on a real cluster on this machine's loopback address."""

import asyncio
import os
import signal
import socket
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest
import ray

from depthlab.errors import LabError
from depthlab.executor import Job
from depthlab.spec import parse_spec
from depthlab.studies.command import make_progress, run_study
from depthlab_trainer import cli, train
from depthlab_trainer.events import SavedState
from depthlab_trainer.options import Options
from depthlab_trainer.ray_cluster import connected
from depthlab_trainer.ray_executor import RayExecutor
from depthlab_trainer.storage import RunFiles
from tests.trainer.support import TINY, outcome, records_in, start_command, write_study

# Ray leaves its log files and its processes' handles to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")
JOB = Job("job", "run", parse_spec(TINY, drop=[0.3, 0.6], unit_dropout=0.1, epochs=8))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")  # where Ray keeps its token
    with patch.dict(os.environ, HOME=str(home)), connected("local"):
        yield ray.get_runtime_context().gcs_address


@pytest.fixture
def executor(cluster, tmp_path):
    options = Options(device="cpu", save_seconds=0)
    with closing(RayExecutor(tmp_path / "ray", options, make_progress())) as executor:
        yield executor


def workers():
    children = psutil.Process().children(recursive=True)
    return [p for p in children if p.status() != "zombie" and p.name().startswith("ray::Worker")]


def kill_worker_at(monkeypatch, saves):
    """kill -9 the worker as the checkpoints with these numbers arrive. Returns all that do."""
    keep, seen = RunFiles.keep, []

    def keep_and_kill(self, event):
        keep(self, event)
        if isinstance(event, SavedState):
            seen.append(event)
            for worker in workers() if len(seen) in saves else []:
                worker.send_signal(signal.SIGKILL)

    monkeypatch.setattr(RunFiles, "keep", keep_and_kill)
    return seen


def test_a_local_cluster_stays_on_this_machine(cluster):
    processes = [p for p in psutil.Process().children(recursive=True) if p.status() != "zombie"]
    sockets = [each for process in processes for each in process.net_connections()]
    addresses = {end.ip for each in sockets for end in (each.laddr, each.raddr) if end}
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not any("dashboard.py" in " ".join(process.cmdline()) for process in processes)


def test_a_study_gives_the_serial_results_and_retries_no_divergence(
    executor, images_file, tmp_path, monkeypatch
):
    copy = tmp_path / "own.zip"
    copy.write_bytes(Path(images_file).read_bytes())
    arms = {"a": {}, "wild": {"lr": 1e30}, "own": {"dataset": "own.zip", "test_size": 60}}
    base = {"hidden": [24, 20], "drop": [0.3], "train_size": 200, "validation_size": 60}
    study = write_study(tmp_path / "study.toml", [1, 2], arms, **base, epochs=3)
    study.write_text('control = "a"\n' + study.read_text())
    cli.train(str(study), tmp_path / "serial", threads=1)

    attempt, attempted = RayExecutor._attempt, []

    def out_of_the_workers_reach(self, job, *rest):
        attempted.append(job.name)
        if job.arm == "own":
            self._dataset(job.spec)
            copy.unlink(missing_ok=True)
        return attempt(self, job, *rest)

    monkeypatch.setattr(RayExecutor, "_attempt", out_of_the_workers_reach)
    asyncio.run(run_study(str(study), executor.out, executor))
    serial, spread = (records_in(tmp_path / name) for name in ("serial", "ray"))
    assert sorted(attempted) == sorted(serial)
    assert {k: outcome(r) for k, r in spread.items()} == {k: outcome(r) for k, r in serial.items()}
    assert spread["main--wild--1"].status == "diverged"
    assert spread["main--a--1"].environment.concurrency == executor.slots
    weights = list(tmp_path.glob("serial/weights/*"))
    assert len(weights) == 8
    for path in weights:
        assert (executor.out / "weights" / path.name).read_bytes() == path.read_bytes()


def test_a_killed_workers_run_goes_on_from_its_checkpoint(executor, monkeypatch):
    saves = kill_worker_at(monkeypatch, {3})
    record = asyncio.run(executor.run(JOB))
    assert len(saves) == 7  # no epoch was repeated
    assert outcome(record) == outcome(train(JOB.spec))


def test_a_run_is_retried_only_once(executor, monkeypatch):
    saves = kill_worker_at(monkeypatch, {2, 4, 6})
    record = asyncio.run(executor.run(JOB))
    assert (record.status, len(saves)) == ("failed", 4)
    assert "lost twice" in record.reason
    assert RunFiles(executor.out, JOB).saved_state() == saves[-1].content


def test_what_a_cluster_cannot_run_is_refused(executor, tmp_path):
    with pytest.raises(LabError, match="no node of the Ray cluster has 1000 CPUs"):
        RayExecutor(tmp_path, Options(device="cpu", threads=1000), make_progress())
    with pytest.raises(LabError, match=r"^train_size: "):
        asyncio.run(executor.run(Job("job", "run", parse_spec(train_size=1234))))


def test_an_address_where_nothing_listens_is_refused():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(LabError, match=f"--ray {address}: .*refused"), connected(address):
            pass


def test_the_command_joins_an_existing_cluster(cluster, tmp_path):
    study = write_study(tmp_path / "study.toml", [1], **TINY, epochs=1)
    arguments = ("--out", tmp_path / "out", "--ray", cluster, "--budget-hours", 1)
    with start_command(study, *arguments) as process:
        said = process.communicate()[0]
    assert process.returncode == 0, said
    assert [record.status for record in records_in(tmp_path / "out").values()] == ["completed"]
