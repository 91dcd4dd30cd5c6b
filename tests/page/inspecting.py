"""What the tests of Inspect, own data and models share."""

import json

import numpy as np
import onnxruntime
from playwright.sync_api import expect

TILES = """(tiles) => tiles.map((tile) => Number(tile.value))"""
RGBA = """(c) => [...c.getContext("2d").getImageData(0, 0, c.width, c.height).data]"""


def drop(visitor, *paths):
    """Files or folders, dragged in from the desktop."""
    session = visitor.page.context.new_cdp_session(visitor.page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 5, "y": 5, "data": data})
    session.detach()


def export(visitor):
    visitor.tab("Runs")
    return json.loads(visitor.download(visitor.button("Export JSON")).read_bytes())


def settled(panel):
    expect(panel.locator(".inspect-totals")).to_be_visible()
    expect(panel.locator("[aria-busy=true], .waiting")).to_have_count(0)
    return panel


def inspect(visitor, name, checkpoint="Selected"):
    """Open a run from the table, by its name there."""
    visitor.tab("Runs").get_by_role("button", name=f"Inspect {name}").first.click()
    panel = visitor.tab("Inspect")
    panel.get_by_role("radio", name=checkpoint).check()
    return settled(panel)


def tiles(panel):
    """The positions of the examples in the gallery."""
    return panel.locator(".inspect-tiles input").evaluate_all(TILES)


def matrix(panel):
    cells = [
        int(t.replace(",", "")) for t in panel.locator(".inspect-matrix button").all_text_contents()
    ]
    return np.reshape(cells, (round(len(cells) ** 0.5), -1))


def confusion(labels, predictions, classes):
    counts = np.zeros((classes, classes), int)
    np.add.at(counts, (labels, predictions), 1)
    return counts


def pixels(canvas):
    """[pixel, RGB]"""
    return np.reshape(canvas.evaluate(RGBA), (-1, 4))[:, :3]


def percentages(table):
    """[row, column] of a table's cells in percent, as fractions."""
    rows = table.locator("tbody tr").evaluate_all(
        "rows => rows.map((row) => [...row.querySelectorAll('td')].map((td) => td.textContent))"
    )
    return np.array([[float(cell[:-1]) / 100 for cell in row if "%" in cell] for row in rows])


def model_file(visitor, button):
    """Download one form of the inspected model."""
    if not visitor.page.locator(".own-formats").count():
        visitor.page.get_by_text("Download the model").click()
    return visitor.download(visitor.button(button)).read_bytes()


def onnx_logits(content, inputs):
    return onnxruntime.InferenceSession(content).run(None, {"input": inputs.astype("f4")})[0]
