"""Steps that several of the page's test modules take."""

import json
import re

from playwright.sync_api import expect

from depthlab.visitor import link

SMALL = {
    "hidden": [32, 24, 16, 16, 16],
    "train_size": 500,
    "validation_size": 100,
    "test_size": 200,
    "epochs": 2,
    "seeds": 2,
    "backend": "cpu",
}
FOLLOW = """(hash) => new Promise((resolve) => {
  history.replaceState(null, "", "#before");
  addEventListener("hashchange", () => setTimeout(resolve), { once: true });
  location.hash = hash;
})"""
# Short runs would end before a test could interrupt them. Stop lets the held ones go.
HOLD_RUNS_AFTER = """(free) => {
  const [post, held] = [Worker.prototype.postMessage, []];
  Worker.prototype.postMessage = function (message, ...rest) {
    const [send, call] = [() => post.call(this, message, ...rest), message.path?.[0]];
    if (call === "run" && free-- <= 0) return void held.push(send);
    if (call === "stop" && held.length) {
      Worker.prototype.postMessage = post;
      for (const each of held) each();
    }
    send();
  };
}"""


def start_and_hold(visitor, after):
    """Begin a plan, and keep it running once that many of its runs have ended."""
    visitor.page.evaluate(HOLD_RUNS_AFTER, after)
    visitor.start()
    expect(visitor.page.locator("#plan-progress")).to_have_text(re.compile(f"^{after} of "))


def follow(visitor, hash):
    """Follow a link within the tab, which keeps its Python."""
    visitor.page.evaluate(FOLLOW, hash)


def set_up(visitor, **settings):
    follow(visitor, link(**SMALL | settings))


def exported(visitor):
    return json.loads(visitor.download(visitor.button("Export JSON")).read_bytes())


def records(visitor):
    """Of the runs on show."""
    return [run["record"] for run in exported(visitor)["runs"]]


def cells(table):
    return table.locator("tbody tr").evaluate_all(
        "rows => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    )


def chart_table(visitor, id):
    chart = visitor.page.locator(f"[data-chart='{id}']").first
    chart.get_by_role("button", name="Table of").click()
    rows = cells(chart.locator("table"))
    chart.get_by_role("button", name="Table of").click()
    return rows


def dismiss(visitor):
    """Give the page's one message, and dismiss it."""
    text = visitor.page.locator(".toast span").inner_text()
    visitor.button("Dismiss").click()
    return text
