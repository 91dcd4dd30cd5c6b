"""What is particular to the CPU engine: its builds and threads, and that parity can fail."""

import re

import pytest
import wasmtime

from core.hosts import Host, host_that_prefixes
from depthlab import parse_spec
from depthlab.kernels.wasm import layout, module
from depthlab.kernels.wasm.wat import const
from depthlab.site.server import built_site, serving
from reference.run import epoch_losses

PARITY = "(probed) => depthlab.parity('cpu', probed && [JSON.parse(probed)])"
SET_CORES = "(value) => void Object.defineProperty(navigator, 'hardwareConcurrency', { value })"


def failures(reports):
    return [failure for report in reports for failure in report["failures"]]


def without_relaxed_simd(isolated):
    class Safari(Host):
        def answer(self):
            if "relaxed" in self.path:
                return self.send(b"", 404)
            if self.path.endswith("run.worker.js"):
                script = b"WebAssembly.validate = () => false;" + self.stored()
                return self.send(script, Content_Type="text/javascript")
            return False

    Safari.isolated = isolated
    return Safari


def test_the_plain_build_passes_parity(open_lab, oracle_cases):
    assert "relaxed" not in module.module_text(relaxed=False, shared=False)
    with serving(built_site(), handler=without_relaxed_simd(isolated=False)) as url:
        page = open_lab(url + "#headless")
        for probed in oracle_cases.values():
            assert failures(page.evaluate(PARITY, probed)) == []
        record = page.evaluate("depthlab.run({ backend: 'cpu', epochs: 1 })")
    assert record["environment"]["variant"] == "simd"
    assert record["history"][0]["validation"]["loss"] == pytest.approx(0.486236, abs=1e-3)


@pytest.mark.parametrize(
    ("field", "planted", "symptom"),
    [
        ("gain", const(1, "f32"), "mask 1111 logits"),
        # An update with nothing to add still decays the momentum.
        ("kept", const(-1), "momentum of dropped branch 1 moved"),
        ("residual", const(0), "mask 1111 gradient of layer 0"),
    ],
    ids=["wrong gain", "momentum moves in a dropped branch", "no bypass gradient"],
)
def test_parity_fails_on_a_planted_fault(open_lab, monkeypatch, field, planted, symptom):
    class Faulty(layout.Layer):
        def __getattr__(self, name):
            return planted if name == field else super().__getattr__(name)

    kernels = module.forward if field == "gain" else module.backward
    monkeypatch.setattr(kernels, "Layer", Faulty)
    faulty = bytes(wasmtime.wat2wasm(module.module_text(relaxed=True, shared=False)))

    class Planted(Host):
        def answer(self):
            return bool(re.search(r"cpu-.*\.wasm", self.path)) and self.send(faulty)

    with serving(built_site(), handler=Planted) as url:
        page = open_lab(url + "#headless")
        toy = failures(page.evaluate(PARITY, None)[:1])
        refusal = page.evaluate("depthlab.run({ backend: 'cpu' }).catch((error) => error.message)")
    assert any(symptom in failure for failure in toy)
    assert field == "gain" or not any("logits" in failure for failure in toy)
    assert "disagrees with PyTorch" in refusal


@pytest.mark.parametrize("handler", [None, without_relaxed_simd(isolated=True)])
def test_results_do_not_depend_on_the_thread_count(open_lab, context, handler):
    spec = {"hidden": [900, 700, 500], "drop": [0.3, 0.6], "unit_dropout": 0.1, "shrinkage": 1e-4}
    spec |= {"backend": "cpu", "train_size": 1000, "epochs": 2, "validation_size": 200}
    results = []
    with serving(built_site(), **({"handler": handler} if handler else {})) as url:
        for cores in (1, 2, 3):
            page, workers = open_lab(url + "#headless"), []
            page.on("worker", lambda worker, seen=workers: seen.append(worker.url))
            page.evaluate(SET_CORES, cores)
            record = page.evaluate("(spec) => depthlab.run(spec)", spec)
            assert sum("helper" in url for url in workers) == cores - 1
            results.append(([c["train_loss"] for c in record["history"]], record["test"]))
    assert results[0][1]["final"]["accuracy"] > 0.5
    assert results[0] == results[1] == results[2]


def test_a_browser_that_shares_no_memory_trains_on_one_thread(open_lab):
    refusal = """Worker.prototype.postMessage = () => {
      throw new DOMException("The object can not be cloned.", "DataCloneError");
    };"""
    host = host_that_prefixes("run.worker.js", refusal, isolated=True)
    with serving(built_site(), handler=host) as url:
        page = open_lab(url + "#headless")
        page.evaluate(SET_CORES, 2)
        record = page.evaluate("depthlab.run({ backend: 'cpu', epochs: 1 })")
    assert record["history"][0]["validation"]["loss"] == pytest.approx(0.486236, abs=1e-3)


def test_full_trains_as_the_reference_does(run_in_page):
    fields = {"preset": "full", "drop": [0.1, 0.2, 0.3, 0.4], "epochs": 1, "lr": 0.01}
    fields |= {"train_size": 500, "validation_size": 100, "test_size": 0}
    (checkpoint,) = run_in_page(backend="cpu", **fields)["history"]
    losses = checkpoint["train_loss"], checkpoint["validation"]["loss"]
    assert losses == pytest.approx(next(epoch_losses(parse_spec(fields))), abs=1e-4)


def test_a_network_past_the_memory_limit_is_refused(page):
    script = "(spec) => depthlab.run(spec).catch((error) => error.message)"
    assert "limit is 2 GiB" in page.evaluate(script, {"backend": "cpu", "hidden": [8192] * 9})
