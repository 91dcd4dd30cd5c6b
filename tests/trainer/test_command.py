"""`depthlab-train` and the benchmark, and going on after every kind of interruption."""

import json
import os
import signal
import sys
from contextlib import closing
from functools import partial

import pytest

from depthlab.data.dataset import open_dataset
from depthlab.executor import Job
from depthlab.spec import parse_spec
from depthlab.studies.folder import FolderStore
from depthlab_trainer import cli, snapshot
from depthlab_trainer.events import Notice, SavedState
from depthlab_trainer.options import Options
from depthlab_trainer.run import Run, run_events
from tests.trainer.support import TINY, outcome, records_in, start_command, wait_for, write_study

LONG = TINY | {
    "drop": [0.3, 0.6], "drop_schedule": "decreasing", "unit_dropout": 0.1, "batch_size": 16,
    "epochs": 60, "evaluate_every": 4,
}  # fmt: skip
EACH_EPOCH = ("--save-seconds", "0", "--threads", "1")


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command in this process. Returns whether it succeeded, and all that it said."""

    def run(*arguments, main=cli.main):
        monkeypatch.setattr(sys, "argv", ["command", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return not stop.value.code, "".join(capsys.readouterr()) + str(stop.value.code or "")

    return run


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study") / "study.toml", [1, 2], **LONG)


@pytest.fixture(scope="module")
def undisturbed(study):
    cli.train(str(study), out := study.parent / "out", threads=1)
    return results(out)


def results(out):
    weights = {path.name: path.read_bytes() for path in out.glob("weights/*")}
    return {name: outcome(record) for name, record in records_in(out).items()}, weights


@pytest.mark.parametrize("interruption", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_study_resumes_to_the_same_result(
    interruption, study, undisturbed, tmp_path, command
):
    arguments = (study, "--out", tmp_path, *EACH_EPOCH)
    # A shell's background job, as these tests may be, passes on an ignored Ctrl-C.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with start_command(*arguments, preexec_fn=heed_ctrl_c) as process:
        wait_for(lambda: list(tmp_path.glob("checkpoints/*--2-*.npz")))
        process.send_signal(interruption)
        said = process.communicate()[0]
    assert process.returncode != 0
    assert "Traceback" not in said
    (finished,) = tmp_path.glob("runs/*.json")
    before = finished.read_bytes()
    succeeded, said = command(*arguments)
    assert succeeded
    assert "main--a--2: resuming after epoch" in said
    assert finished.read_bytes() == before
    assert results(tmp_path) == undisturbed
    assert len(undisturbed[1]) == 4
    assert not list(tmp_path.glob("checkpoints/*"))


@pytest.mark.parametrize("failing_write", [8, 60])  # a checkpoint; then, after 59, the weights
def test_a_full_disk_keeps_the_last_checkpoint(
    failing_write, study, undisturbed, tmp_path, command, monkeypatch
):
    from depthlab_trainer import storage

    write, paths = storage.write_atomically, []

    def on_a_disk_that_fills(path, content):
        paths.append(path)
        if len(paths) == failing_write:  # the kernel answers each write there with ENOSPC
            path.with_name(f".{path.name}.partial").symlink_to("/dev/full")
        write(path, content)

    monkeypatch.setattr(storage, "write_atomically", on_a_disk_that_fills)
    succeeded, said = command(study, "--out", tmp_path, *EACH_EPOCH)
    assert not succeeded
    assert f"No space left on device: '{paths[-1]}'" in said
    succeeded, said = command(study, "--out", tmp_path, "--threads", "1")
    assert succeeded
    assert f"resuming after epoch {failing_write - 1}\n" in said
    assert results(tmp_path) == undisturbed


def test_a_run_is_not_repeated_if_only_its_record_was_not_stored(tmp_path, command, monkeypatch):
    def full(*_):
        raise OSError(28, os.strerror(28))

    arguments = (write_study(tmp_path / "s.toml", [1], **TINY), "--out", tmp_path / "out")
    with monkeypatch.context() as patch:
        patch.setattr(FolderStore, "save", full)
        assert not command(*arguments)[0]
    monkeypatch.setattr(Run, "__init__", full)
    assert command(*arguments)[0]
    assert [record.status for record in records_in(tmp_path / "out").values()] == ["completed"]


def events_of(saved=None, **options):
    job = Job("job", "arm", parse_spec(LONG, epochs=3, seed=options.pop("seed", 1)))
    options = Options(save_seconds=0, weights="none", **options)
    with closing(run_events(job, open_dataset("mnist"), options, saved)) as events:
        return list(events)


@pytest.mark.parametrize(
    ("cause", "message"),
    [("cut", "damaged"), ("flipped", "damaged"), ("empty", "damaged"), ("newer", "format 2"),
     ("seed", "spec or data differ"), ("threads", "another device"), ("path", "another device")],
)  # fmt: skip
def test_an_unusable_checkpoint_starts_the_run_again(cause, message, monkeypatch):
    other = {"seed": {"seed": 2}, "threads": {"threads": 2}, "path": {"path": "eager"}}
    with monkeypatch.context() as patch:
        patch.setattr(snapshot, "SNAPSHOT_FORMAT", 2 if cause == "newer" else 1)
        saved = next(e.content for e in events_of(**other.get(cause, {})) if type(e) is SavedState)
    flipped = saved[:50_000] + bytes([saved[50_000] ^ 1]) + saved[50_001:]
    saved = {"cut": saved[:-100], "flipped": flipped, "empty": b""}.get(cause, saved)
    notice, *_, record = events_of(saved)
    assert isinstance(notice, Notice)
    assert "starting again" in notice.message
    assert message in notice.message
    assert outcome(record) == outcome(events_of()[-1])


def test_weights_are_saved_only_for_tested_runs_by_default(tmp_path, command):
    arms = {"tested": {}, "untested": {"test_size": 0}}
    study = write_study(tmp_path / "s.toml", [1], arms, **TINY, epochs=1)
    study.write_text('control = "tested"\n' + study.read_text())
    for choice, files in [((), 2), (("--weights", "all"), 4), (("--weights", "none"), 0)]:
        assert command(study, "--out", out := tmp_path / f"out{files}", *choice)[0]
        assert len(list(out.glob("weights/*"))) == files


def test_a_dry_run_estimates_and_writes_nothing(study, tmp_path, command):
    succeeded, said = command(study, "--dry-run", "--out", tmp_path / "out")
    assert succeeded
    assert "Estimate for the 2 still to train" in said
    assert not (tmp_path / "out").exists()


def test_a_run_that_cannot_fit_stops_the_study_before_it_starts(tmp_path, command):
    huge = {"architecture": "cnn", "residual": False, "hidden": [8192] * 4, "batch_size": 1024}
    study = write_study(tmp_path / "s.toml", [1], {"a": {}, "z": huge}, **TINY)
    study.write_text('control = "a"\n' + study.read_text())
    succeeded, said = command(study, "--out", tmp_path / "out")
    assert not succeeded
    assert "GiB of memory" in said
    assert not (tmp_path / "out").exists()


def test_the_benchmark_times_every_path_beside_stock_pytorch(command):
    succeeded, said = command("tiny", "--rounds", "1", "--json", main=cli.bench_main)
    (timing,) = json.loads(said)["timings"]
    assert succeeded
    assert timing["step_ms"].keys() >= {"stock eager", "stock eager, fused SGD", "manual"}
    assert (
        timing["speedup"] == timing["step_ms"]["stock eager"] / timing["step_ms"][timing["chosen"]]
    )
    assert "tiny: " in command("tiny", "--rounds", "1", main=cli.bench_main)[1]
