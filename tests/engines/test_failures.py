"""Devices and browsers that let a run down."""

import pytest
from playwright.sync_api import Error

from core.hosts import plain_http_site

SMALL = {"hidden": [8, 8], "train_size": 200, "validation_size": 50, "test_size": 50, "epochs": 3}
FLOAT16_ONLY = """spy.wrap(WebGL2RenderingContext, "getExtension", (call, name) =>
  name === "EXT_color_buffer_float" ? null : call(name));"""
NO_CONTEXT = "OffscreenCanvas.prototype.getContext = () => null;"
NO_ADAPTER = "GPU.prototype.requestAdapter = async () => null;"
# Drivers that say yes, and then get it wrong.
HALF_PRECISION = """spy.wrap(WebGL2RenderingContext, "shaderSource", (call, shader, source) =>
  call(shader, source.replace("outputColor = val;",
    "outputColor = vec4(unpackHalf2x16(packHalf2x16(val.xy)), val.zw);")));"""
LOST_WORKGROUPS = """spy.wrap(GPUComputePassEncoder, "dispatchWorkgroups", (call, x, y) =>
  call(Math.min(x, 4), y));"""
# spy.plan is [a progress report, a counter, n]: the loss comes n counts after that report.
LOSE_ON_PROGRESS = """() => spy.wrap(MessagePort, "postMessage", (call, message, ...rest) => {
  const progress = message?.argumentList?.[0]?.value;
  if (spy.plan && spy.plan[0] === (progress?.checkpoint ? "checkpoint" : progress?.phase)) {
    const [, counter, n] = spy.plan;
    [spy.loseAt, spy.plan] = [[counter, spy.counts[counter] + n], null];
  }
  call(message, ...rest);
})"""


def run(page, backend, **fields):
    return page.evaluate("spec => depthlab.run(spec)", {**SMALL, **fields, "backend": backend})


@pytest.mark.parametrize(
    ("backend", "cause"), [("webgpu", "device was lost"), ("webgl", "context was lost")]
)
def test_a_lost_device_fails_the_run_and_the_next_run_works(spied_page, backend, cause):
    page = spied_page(realGpu=[backend])
    sound = run(page, backend)
    [worker] = page.workers
    worker.evaluate(LOSE_ON_PROGRESS)
    for plan in [["checkpoint", "dispatches", 9], ["test", "reads", 1]]:
        worker.evaluate("(plan) => { spy.plan = plan; }", plan)
        record = run(page, backend)
        assert (record["status"], record["backend"]) == ("failed", backend)
        assert cause in record["reason"]
        assert record["test"] is None
        kept = [each["validation"] for each in record["history"]]
        assert kept
        assert kept == [each["validation"] for each in sound["history"]][: len(kept)]
        assert run(page, backend)["test"] == sound["test"]


@pytest.mark.parametrize(
    ("backend", "patch", "reason"),
    [
        ("webgl", FLOAT16_ONLY, "float16"),
        ("webgl", NO_CONTEXT, "no WebGL 2 context inside a worker"),
        ("webgl", HALF_PRECISION, "disagrees with PyTorch"),
        ("webgpu", NO_ADAPTER, "no WebGPU adapter"),
        ("webgpu", LOST_WORKGROUPS, "at this size, its update of layer 0"),
    ],
    ids=["float16", "no-context", "half-precision", "no-adapter", "wrong-only-at-size"],
)
def test_an_unfit_engine_is_refused_with_the_reason(spied_page, backend, patch, reason):
    page = spied_page(patch, realGpu=[backend])
    with pytest.raises(Error, match=f"{backend} cannot run here: .*{reason}"):
        run(page, backend)
    record = run(page, "auto")
    assert (record["status"], record["backend"]) == ("completed", "cpu")
    [attempt] = [each for each in record["attempts"] if each["backend"] == backend]
    assert not attempt["passed"]
    assert reason in attempt["reason"]


def test_on_plain_http_the_message_blames_http(context, open_lab):
    page = open_lab(plain_http_site(context) + "#headless")
    assert not page.evaluate("isSecureContext")
    with pytest.raises(Error, match="plain HTTP"):
        run(page, "webgpu")
    assert "plain HTTP" in run(page, "auto")["attempts"][1]["reason"]
    assert run(page, "webgl")["status"] == "completed"


def test_slow_read_backs_stay_rare(spied_page):
    page = spied_page(
        """
        spy.waits = 0; // read-backs that overlap are one wait
        let open = 0;
        spy.wrap(GPUBuffer, "mapAsync", (call, ...args) => {
          if (open++ === 0) spy.waits++;
          return call(...args).finally(() => open--);
        });
        """,
        readBackMs=100,
    )
    fields = {"batch_size": 1, "train_size": 100, "epochs": 2}
    run(page, "webgpu", **fields)
    [worker] = page.workers
    first = worker.evaluate("spy.waits")
    record = run(page, "webgpu", **fields)
    training = worker.evaluate("spy.waits") - first
    assert record["steps"] == 200
    assert training < 40
    assert first - training < 40  # qualifying, which reads back more than 500 times


def test_stop_is_heard_on_a_gpu(spied_page):
    record = spied_page().evaluate(
        """(spec) => {
          const stop = new AbortController();
          return depthlab.run(spec, { signal: stop.signal, onProgress: () => stop.abort() });
        }""",
        {**SMALL, "backend": "webgl", "epochs": 10_000},
    )
    assert record["status"] == "stopped"
    assert record["steps"] > 0
