"""The WGSL through wgpu, which compiles it as Firefox does. It needs a Vulkan or other driver."""

import msgspec
import numpy as np
import pytest
import wgpu
from typer.testing import CliRunner

from depthlab.cli import app
from depthlab.errors import LabError
from depthlab.kernels.wgsl import check, host
from depthlab.oracle import Case, Oracle
from depthlab.paths import FIXTURE


def command(*arguments):
    return CliRunner().invoke(app, ["wgpu", *arguments], catch_exceptions=False).output


def test_every_case_matches_the_reference(oracle_cases):
    gpu = host.Gpu(wgpu.gpu.request_adapter_sync(), "gpu")
    for name, text in oracle_cases.items():
        assert check.failures(gpu, msgspec.json.decode(text, type=Case)) == [], name


def test_the_command_names_the_adapter_and_gives_the_traffic():
    lines = command("--preset", "tiny", "--seconds", "0", "--tiling", "gpu").splitlines()
    assert lines[0].startswith("Adapter: ")
    assert ("(CPU)" in lines[0]) == ("software adapter" in lines[1])
    preset, parameters, dispatches, step_ms, _, achieved, _ = lines[-1].split()
    assert (preset, parameters, dispatches) == ("tiny", "124,090", "18")
    assert float(achieved) == pytest.approx(20 * 124_090 / float(step_ms) / 1e6, rel=0.02, abs=0.01)


def test_a_wrong_answer_fails_the_command(tmp_path):
    oracle = msgspec.json.decode(FIXTURE.read_bytes(), type=Oracle)
    step = oracle.cases[0].steps[-1]
    step.weights = (np.frombuffer(step.weights, np.float32) * np.float32(1.001)).tobytes()
    (tmp_path / "oracle.json").write_bytes(msgspec.json.encode(oracle))
    with pytest.raises(LabError, match="disagree with PyTorch, first toy, step 5 weights"):
        command("--oracle", str(tmp_path / "oracle.json"), "--tiling", "gpu")


@pytest.mark.parametrize("option", ["--adapter", "--tiling", "--preset"])
def test_an_unknown_name_is_refused(option):
    with pytest.raises(LabError, match=option.strip("-")):
        command(option, "nonesuch")
