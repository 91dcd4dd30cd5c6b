import http.client
import json
import re
import subprocess
import sys

import pytest

from depthlab.paths import FIXTURE
from depthlab.site.server import serving

DEPTHLAB = [sys.executable, "-m", "depthlab"]


def depthlab(*arguments):
    return subprocess.run([*DEPTHLAB, *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture(scope="module")
def port():
    command = [*DEPTHLAB, "serve", "--port", "0", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield int(re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline())[1])
        server.terminate()


def get(port, path):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", path)
    with connection.getresponse() as response:
        connection.close()
        return response


def test_serve_gives_the_site_with_isolation_headers(port):
    response = get(port, "/")
    assert (response.status, response.headers["Cross-Origin-Opener-Policy"]) == (200, "same-origin")


@pytest.mark.parametrize("path", ["/../spec.py", "/%2e%2e/spec.py", "/data/"])
def test_serve_gives_nothing_else(port, path):
    assert get(port, path).status == 404


def test_a_port_in_use_is_explained(port):
    assert "try --port" in depthlab("serve", "--port", port, "--no-open").stderr


def test_an_export_trains_under_a_sub_path(tmp_path, open_lab):
    for _ in range(2):  # a later export may replace an earlier one
        assert depthlab("export", tmp_path / "a" / "lab").returncode == 0
    with serving(tmp_path) as url:
        record = open_lab(url + "a/lab/#headless").evaluate("depthlab.run({ epochs: 1 })")
    assert record["status"] == "completed"


def test_export_leaves_other_files_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert "holds other files" in depthlab("export", tmp_path).stderr
    assert (tmp_path / "index.html").read_text() == "mine"


def test_parity_passes_and_can_fail(tmp_path):
    assert depthlab("parity", "--backend", "cpu").returncode == 0
    oracle = json.loads(FIXTURE.read_text())
    oracle["cases"][0]["steps"][2]["loss"] += 1e-4
    (tmp_path / "oracle.json").write_text(json.dumps(oracle))
    result = depthlab("parity", "--backend", "cpu", "--oracle", tmp_path / "oracle.json")
    assert (result.returncode, "step 3 loss" in result.stdout) == (1, True)


def test_bench_finds_that_every_peer_does_the_same_work():
    result = depthlab("bench", "cpu", "--only", "tiny", "--rounds", 1)
    assert result.returncode == 0, result.stderr
    assert len(re.findall(r"(jax-js|PyTorch|TF.js WASM) .*x ours", result.stdout)) == 3


def test_the_command_line_never_imports_pytorch():
    script = "import sys, depthlab.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", script]) == 0
