"""The Triton kernel: its results in the interpreter, and that it compiles for real GPUs."""

import os
import subprocess
import sys

import pytest

from depthlab_trainer.steps.manual import ManualStep
from depthlab_trainer.steps.triton_update import TritonProducts
from tests.trainer.support import check_case

COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from depthlab_trainer.steps.triton_update import TILES, update_layer

for capability, precision, sizes in [(80, "tf32", (64, 2000, 2500)), (90, "ieee", (1, 10, 17))]:
    constants = dict(zip(("BATCH", "OUT", "IN"), sizes), PRECISION=precision, **TILES)
    types = ["*fp32"] * 6 + ["fp32"] * 3 + ["constexpr"] * len(constants)
    source = ASTSource(update_layer, dict(zip(update_layer.arg_names, types)), constants)
    kernel = triton.compile(source, target=GPUTarget("cuda", capability, 32))
    print(len(kernel.asm["cubin"]) > 0, ".tf32" in kernel.asm["ptx"])
"""


@pytest.mark.parametrize(
    ("name", "every"),
    [("toy", 1), ("toy-options", 2), ("awkward", 8), ("plain-widening", 1), ("batch-130", 4),
     ("many-classes", 4), ("mup", 1)],
)  # fmt: skip
def test_the_kernel_matches_the_reference(name, every, oracle_cases):
    def make_step(state):
        return ManualStep(state, TritonProducts(state.spec, tf32=False))

    check_case(oracle_cases[name], make_step, every)


def test_the_kernel_compiles_and_uses_tf32_only_on_request(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_HOME": str(tmp_path)}
    command = [sys.executable, "-c", COMPILE]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.stdout.splitlines() == ["True True", "True False"], result.stderr
