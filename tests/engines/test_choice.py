"""Which engine `auto` takes."""

import pytest
from playwright.sync_api import Error

SPEC = {"hidden": [8, 8], "train_size": 100, "validation_size": 50, "test_size": 0, "epochs": 1}
# However slow a busy machine's read-backs are, they weigh nothing against this many steps.
LONG_EPOCHS = {**SPEC, "train_size": 50_000, "epochs": 50, "evaluate_every": 50}
# The CPU's timings are made slow or fast on its worker's clock, which a GPU's first use sets right.
CPU_CLOCK = """
const now = performance.now.bind(performance);
let skew = 0, last = now(), rate = %s;
performance.now = () => { const t = now(); skew += (t - last) * rate; last = t; return skew; };
spy.wrap(GPU, "requestAdapter", (call, ...args) => { rate = 1; return call(...args); });
"""
SLOW_CPU = CPU_CLOCK % 1e6


def choose(page, specs=(SPEC,), backend="auto"):
    script = "async (args) => (await depthlab.openPlan(...args)).choice"
    choice = page.evaluate(script, [list(specs), backend])
    return choice["backend"], {each["backend"]: each for each in choice["attempts"]}


def reload(page):
    page.reload()
    page.wait_for_function("() => 'depthlab' in globalThis")


def gpu_code_in(scripts):
    marks = {"wgsl": b"@workgroup_size", "tfjs": b"WEBGL_USE_SHAPES_UNIFORMS"}
    return {name for name, mark in marks.items() if any(mark in script for script in scripts)}


def test_software_adapters_are_not_tried_and_nothing_is_fetched_for_them(spied_page):
    sent = []
    page = spied_page(
        # Where the tests do run on a real GPU, it passes for a software one.
        """Object.defineProperty(GPUAdapter.prototype, "info", { value: { vendor: "llvmpipe" } });
        spy.wrap(WebGL2RenderingContext, "getParameter", () => "SwiftShader");""",
        sent=sent,
    )
    record = page.evaluate("spec => depthlab.run(spec)", SPEC)
    cpu, *others = record["attempts"]
    assert (record["backend"], cpu["passed"]) == ("cpu", True)
    assert cpu["step_ms"] > 0
    assert [each["backend"] for each in others] == ["webgpu", "webgl"]
    assert all("software adapter" in each["reason"] for each in others)
    assert gpu_code_in(sent) == set()


def test_the_faster_engine_wins_and_the_timing_is_remembered(spied_page):
    sent = []
    page = spied_page(SLOW_CPU, sent=sent, realGpu=["webgpu", "webgl"])
    backend, first = choose(page, [LONG_EPOCHS])
    assert backend == "webgpu"
    assert first["cpu"]["step_ms"] > first["webgpu"]["step_ms"]
    assert "not tried" in first["webgl"]["reason"]
    assert gpu_code_in(sent) == {"wgsl"}

    reload(page)
    backend, second = choose(page, [LONG_EPOCHS])
    assert backend == "webgpu"
    assert "remembered" in second["cpu"]["reason"]
    assert second["cpu"]["step_ms"] == first["cpu"]["step_ms"]
    assert "matches PyTorch" in second["webgpu"]["reason"]  # the winner qualifies on every visit
    _, other_size = choose(page, [{**SPEC, "batch_size": 3}])
    assert "remembered" not in other_size["cpu"]["reason"]


def test_slow_read_backs_count_against_a_gpu_in_short_epochs_only(spied_page):
    page = spied_page(realGpu=["webgpu", "webgl"])
    page.evaluate(
        """async (spec) => {
          // As in Firefox on a good GPU: a fast step, and 100 ms for each read-back.
          await depthlab.openPlan([spec]);
          const stored = JSON.parse(localStorage["depthlab-timings"]);
          const timings = {
            cpu: { step_ms: 1 },
            webgpu: { step_ms: 0.2, readBackMs: 100 },
            webgl: { step_ms: 0.5 },
          };
          const gpu = stored.entries.find(({ key }) => key.includes("webgpu"));
          stored.entries.push({ ...gpu, key: gpu.key.replace("webgpu", "webgl") });
          for (const each of stored.entries) Object.assign(each, timings[JSON.parse(each.key)[0]]);
          localStorage["depthlab-timings"] = JSON.stringify(stored);
        }""",
        SPEC,
    )
    backend, attempts = choose(page)
    assert backend != "webgpu"
    assert attempts["webgpu"]["step_ms"] == pytest.approx(0.2 + 3 * 100 / 2)
    assert attempts["webgl"]["passed"]
    assert set(attempts["webgpu"]) == {"backend", "passed", "reason", "seconds", "step_ms"}
    _, attempts = choose(page, [LONG_EPOCHS])
    assert attempts["webgpu"]["step_ms"] < 0.5


def test_a_slower_gpu_qualifies_and_is_not_used(spied_page):
    sent = []
    page = spied_page(sent=sent, realGpu=["webgl"])
    backend, attempts = choose(page)
    assert (backend, attempts["webgl"]["passed"]) == ("cpu", True)
    assert attempts["cpu"]["step_ms"] < attempts["webgl"]["step_ms"]
    assert gpu_code_in(sent) == {"tfjs"}


def test_a_remembered_winner_that_no_longer_qualifies_is_passed_over(spied_page):
    page = spied_page(SLOW_CPU, realGpu=["webgl"])
    assert choose(page)[0] == "webgl"
    reload(page)
    choose(page, backend="cpu")
    page.workers[-1].evaluate("() => { WebGL2RenderingContext.prototype.drawElements = () => {}; }")
    backend, attempts = choose(page)
    assert backend == "cpu"
    assert "disagrees with PyTorch" in attempts["webgl"]["reason"]


def test_a_gpu_that_never_answers_does_not_hold_up_auto(spied_page):
    backend, attempts = choose(
        spied_page("GPU.prototype.requestAdapter = () => new Promise(() => {});")
    )
    assert backend == "cpu"
    assert attempts["webgpu"]["reason"] == "no answer in 5 s"


def test_damaged_timings_are_ignored(page):
    for stored in ["{", "null", '{"format": 2}']:
        page.evaluate("text => localStorage.setItem('depthlab-timings', text)", stored)
        assert choose(page)[1]["cpu"]["passed"]


def test_every_network_of_a_plan_has_to_fit(spied_page):
    page = spied_page(
        """spy.wrap(WebGL2RenderingContext, "getParameter", (call, name) =>
          name === WebGL2RenderingContext.MAX_TEXTURE_SIZE ? 512 : call(name));"""
    )
    most_work = {**SPEC, "hidden": [64, 64], "batch_size": 100}
    widest = {**SPEC, "hidden": [4, 2000], "residual": False, "batch_size": 1}
    with pytest.raises(Error, match="a layer of 4 by 2000 does not fit"):
        choose(page, [most_work, widest], "webgl")
