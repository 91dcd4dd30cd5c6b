"""The Inspect panel and the model files, held against the export, the data and onnxruntime."""

import copy
import json
import re

import numpy as np
import pytest
import safetensors.torch
import torch
from playwright.sync_api import expect
from scipy.special import softmax

from data.samples import write
from depthlab.data.dataset import open_dataset
from depthlab.export.onnx import encode_onnx
from depthlab.weights import decode_model
from depthlab_trainer import train
from page.inspecting import (
    confusion,
    drop,
    export,
    inspect,
    matrix,
    model_file,
    onnx_logits,
    percentages,
    pixels,
    settled,
    tiles,
)

DROPPED, BASELINE = "drop 1+2+3+4, seed 201", "baseline, seed 201"
TEST = open_dataset("mnist").examples("test", 500)
IMAGES, LABELS = TEST.features.reshape(-1, 28, 28, 1), TEST.labels
WEIGHTS = "Weights (.safetensors)"


@pytest.fixture(scope="module")
def visitor(shared_visit):
    """Runs that overfit, so that their two checkpoints differ."""
    visitor = shared_visit(epochs=60, test_size=500, lr=0.05)
    visitor.run()
    visitor.findings()
    visitor.fetched = visitor.page.evaluate("performance.getEntries().map((each) => each.name)")
    runs = export(visitor)["runs"]
    visitor.dropped, visitor.baseline = (
        next(run for run in runs if run["name"] == name.replace("seed ", ""))
        for name in (DROPPED, BASELINE)
    )
    test = visitor.dropped["record"]["test"]
    assert test["selected"]["predictions"] != test["final"]["predictions"]
    return visitor


@pytest.fixture
def panel(visitor):
    inspect(visitor, BASELINE)
    panel = inspect(visitor, DROPPED)
    if (clear := visitor.button("Clear filters")).count():
        clear.click()
    return panel


def predictions(run, endpoint="selected"):
    return np.array(run["record"]["test"][endpoint]["predictions"])


def shows(panel, wanted):
    shown = tiles(panel)
    return len(shown) >= min(20, wanted.sum()) and shown == [*np.flatnonzero(wanted)[: len(shown)]]


def test_it_is_fetched_only_when_opened(visitor, panel):
    now = visitor.page.evaluate("performance.getEntries().map((each) => each.name)")
    assert any("/Inspect-" in name for name in set(now) - set(visitor.fetched))


@pytest.mark.parametrize("endpoint", ["selected", "final"])
def test_every_view_shows_the_record(visitor, panel, endpoint):
    inspect(visitor, DROPPED, endpoint.title())
    runs = (visitor.dropped, visitor.baseline)
    expect(panel.get_by_label("Beside", exact=True).locator("option:checked")).to_have_text(
        BASELINE
    )
    counts = [confusion(LABELS, predictions(run, endpoint), 10) for run in runs]
    assert (matrix(panel) == counts[0]).all()
    right = np.transpose([each.diagonal() / 50 for each in counts])
    assert percentages(panel.locator(".inspect-per-class")) == pytest.approx(right)
    panel.get_by_role("radio", name="Example 8:").check()
    outputs = np.transpose([run["probabilities"][endpoint][7] for run in runs])
    assert percentages(panel.locator(".inspect-detail table")) == pytest.approx(outputs, abs=6e-4)
    assert (TEST.features[7] == pixels(panel.locator(".inspect-tiles canvas").nth(7)).T).all()


def test_filters(visitor, panel):
    own, other = predictions(visitor.dropped), predictions(visitor.baseline)
    wrong, was_wrong = own != LABELS, other != LABELS
    for name, wanted in {
        "Newly wrong": wrong & ~was_wrong,
        "Repaired": ~wrong & was_wrong,
        "Wrong": wrong,
    }.items():
        panel.get_by_role("radio", name=f"{name} {wanted.sum()}", exact=True).check()
        assert wanted.any() and shows(panel, wanted)
    visitor.field("True digit").select_option("5")
    assert shows(panel, wrong & (LABELS == 5))
    panel.locator(".inspect-per-class").get_by_role("button", name="3").click()
    assert shows(panel, LABELS == 3)
    label, taken = LABELS[wrong][0], own[wrong][0]
    panel.get_by_role("button", name=f"{label} taken for {taken}:").click()
    assert shows(panel, (label == LABELS) & (own == taken))


def test_the_keyboard_reaches_cells_and_examples(visitor, panel):
    panel.get_by_role("button", name="0 right:").focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowUp", "ArrowRight", "Enter"):
        visitor.page.keyboard.press(key)
    assert shows(panel, (LABELS == 1) & (predictions(visitor.dropped) == 1))
    expect(panel.locator(".inspect-matrix [tabindex='0']")).to_be_focused()
    panel.locator(".inspect-tiles input:checked").focus()
    visitor.page.keyboard.press("ArrowRight")
    expect(panel.locator(".inspect-detail")).to_contain_text(f"Example {tiles(panel)[1] + 1}")


def test_removed_branches_are_a_preview_that_onnxruntime_confirms(visitor, panel):
    def results():
        return visitor.page.locator("#panel-runs table, .findings").all_text_contents()

    before, model = results(), decode_model(model_file(visitor, WEIGHTS))
    visitor.field("Branch 1").uncheck()
    visitor.field("Branch 3").uncheck()
    expect(panel.locator(".inspect-legend")).to_contain_text("without branches 1, 3")
    visitor.button("Try all 16 masks").click()
    expect(panel.locator(".inspect-mask")).to_have_count(16)

    def masked(kept):
        removed = [number for number, on in enumerate(kept, 1) if not on]
        return onnx_logits(encode_onnx(model, removed), IMAGES).argmax(1)

    expected = masked([False, True, False, True])
    assert (expected != predictions(visitor.dropped)).any()
    assert (matrix(panel) == confusion(LABELS, expected, 10)).all()
    exported = export(visitor)
    preview = exported["inference_preview"]
    assert (preview["run"], preview["checkpoint"]) == (visitor.dropped["id"], "selected")
    assert preview["mask"]["predictions"] == expected.tolist()
    assert len({tuple(mask["kept"]) for mask in preview["masks"]}) == 16
    for mask in preview["masks"]:
        assert mask["errors"] == (masked(mask["kept"]) != LABELS).sum()
    assert results() == before and visitor.dropped in exported["runs"]


@pytest.mark.parametrize("change", [(DROPPED, "Final"), (BASELINE, "Selected")])
def test_the_preview_clears_with_the_run_or_the_checkpoint(visitor, panel, change):
    visitor.button("Try all 16 masks").click()
    panel.get_by_role("button", name="Show it without branch 2").click()
    expect(panel.locator(".inspect-legend")).to_contain_text("without branch 2")
    inspect(visitor, *change)
    expect(visitor.field("Branch 2")).to_be_checked()
    expect(panel.locator(".inspect-mask")).to_have_count(0)
    assert export(visitor)["inference_preview"] is None
    inspect(visitor, DROPPED)
    expect(visitor.field("Branch 2")).to_be_checked()


def centre_of_mass(image):
    return [(image * place).sum() / image.sum() for place in np.indices(image.shape)]


def test_a_drawing_is_scaled_and_centred_as_mnist_is(visitor, panel):
    mnist_centres = np.array([centre_of_mass(image[..., 0]) for image in IMAGES])
    assert np.abs(mnist_centres - 14).max() <= 0.51
    content, pad, mouse = (
        model_file(visitor, "ONNX"),
        visitor.field("Drawing pad"),
        visitor.page.mouse,
    )

    def reading():
        expect(panel.locator(".inspect-seen")).to_contain_text("says")
        settled(panel)
        image = pixels(panel.locator(".inspect-seen canvas"))[:, 0].reshape(28, 28)
        assert centre_of_mass(image) == pytest.approx([14, 14], abs=0.5)
        assert (image > 127).any(axis=1).sum() == 20
        expected = softmax(onnx_logits(content, image[None, ..., None])[0])
        shown = percentages(panel.locator(".inspect-pad table"))[:, 0]
        assert shown == pytest.approx(expected, abs=6e-4)
        visitor.button("Clear").click()
        expect(panel.locator(".inspect-pad table")).to_have_count(0)
        return image

    sevens = []
    for left, top, size in ((10, 10, 10), (70, 40, 30)):
        pad.hover(position={"x": left, "y": top})
        box = pad.bounding_box()
        mouse.move(box["x"] + left, box["y"] + top)
        mouse.down()
        for x, y in ((3, 0), (1, 5)):
            mouse.move(box["x"] + left + size * x, box["y"] + top + size * y)
        mouse.up()
        sevens.append(reading())
    assert np.abs(sevens[0] - sevens[1]).max() <= 2
    for key in ("Space", *["ArrowDown"] * 4, "Space"):
        pad.press(key)
    assert (reading() > 127).any(axis=0).sum() <= 3


@pytest.mark.parametrize(("width", "scheme"), [(1440, "light"), (390, "dark")])
def test_it_is_accessible_and_fits(visitor, panel, axe_findings, width, scheme):
    visitor.page.set_viewport_size({"width": width, "height": 900})
    visitor.page.emulate_media(color_scheme=scheme)
    visitor.button("Try all 16 masks").click()
    visitor.field("Branch 4").uncheck()
    expect(panel.locator(".inspect-mask")).to_have_count(16)
    assert axe_findings(settled(panel).page) == []
    assert visitor.page.evaluate("document.documentElement.scrollWidth") <= width
    visitor.page.set_viewport_size({"width": 1280, "height": 720})


@pytest.mark.parametrize("endpoint", ["selected", "final"])
def test_model_files_give_the_pages_predictions(visitor, panel, endpoint, tmp_path):
    inspect(visitor, DROPPED, endpoint.title())
    weights, whole = model_file(visitor, WEIGHTS), model_file(visitor, "ONNX")
    probabilities = np.array(visitor.dropped["probabilities"][endpoint])
    assert softmax(onnx_logits(whole, IMAGES), 1) == pytest.approx(probabilities, abs=1e-4)
    assert whole == encode_onnx(decode_model(weights), [])

    namespace = {}
    exec(model_file(visitor, "PyTorch code"), namespace)
    module = namespace["Network"]()
    module.load_state_dict(safetensors.torch.load(weights))
    expected = predictions(visitor.dropped, endpoint)
    assert module(torch.tensor(IMAGES).float()).argmax(1).tolist() == expected.tolist()

    panel.get_by_role("group", name="Branches to remove").get_by_label("1").check()
    pruned = model_file(visitor, "ONNX")
    assert len(pruned) < len(whole) - 4 * 32 * 24
    assert pruned == encode_onnx(decode_model(weights), [1])

    drop(visitor, write(tmp_path / "mine.safetensors", weights))
    expect(panel).to_contain_text(f"The file's {endpoint} checkpoint")
    assert (matrix(settled(panel)) == confusion(LABELS, expected, 10)).all()
    expect(visitor.field("Branch 1")).to_be_enabled()


def test_a_damaged_model_is_refused(visitor, panel, tmp_path):
    drop(visitor, write(tmp_path / "cut.safetensors", model_file(visitor, WEIGHTS)[:-9]))
    expect(visitor.page.locator(".own [role=alert]")).to_contain_text("head.bias is cut off")


def test_the_trainers_records_and_weights(visitor, tmp_path):
    fields = visitor.dropped["record"]["spec"] | {"epochs": 2}
    train(fields, out=tmp_path)
    (path,) = tmp_path.rglob("runs/*.json")
    record = json.loads(path.read_text()) | {"arm": "trainer"}
    changed = {name: copy.deepcopy(record) | {"arm": name} for name in "abcd"}
    changed["a"]["spec"]["dataset"] = "../elsewhere/digits.dlab"
    changed["b"]["test"]["hash"] = "0" * 64
    changed["c"]["data"]["classes"][0] = "nought"
    changed["d"] |= {"status": "diverged", "reason": "the loss was not finite", "test": None}
    records = [record, *changed.values()]
    drop(visitor, *(write(tmp_path / f"{each['arm']}.json", json.dumps(each)) for each in records))
    expect(visitor.page.get_by_text("Imported 5 runs")).to_be_visible()
    counts = confusion(LABELS, record["test"]["selected"]["predictions"], 10)

    for arm in ("trainer", "a"):
        panel = inspect(visitor, f"{arm}, seed 201")
        expect(panel.locator(".inspect-tiles canvas").first).to_be_visible()
        expect(panel.locator(".inspect-branches")).to_contain_text("Imported runs come without")
        expect(panel.locator(".inspect-detail")).to_contain_text("no probabilities")
        assert (matrix(panel) == counts).all()
    for arm, reason in (("b", "are not those of mnist"), ("c", "does not hold")):
        expect(inspect(visitor, f"{arm}, seed 201").locator(".notice")).to_contain_text(reason)
        assert not panel.locator("canvas").count() and (matrix(panel) == counts).all()
    visitor.tab("Runs").get_by_role("button", name="Inspect d, seed").click()
    expect(panel).to_contain_text(re.compile("diverged .* not finite"))

    drop(visitor, next(tmp_path.rglob("*.selected.safetensors")))
    expect(panel).to_contain_text("The file's selected checkpoint")
    assert (matrix(settled(panel)) == counts).all()
