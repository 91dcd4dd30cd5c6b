import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthlab import LabError, analyze
from depthlab.analysis.figures import Axis
from depthlab.analysis.report import html
from depthlab.analysis.svg import Scale
from depthlab.analysis.text import markdown
from studies.fakes import fake_record, invoke

PUBLISHED = Path(__file__).with_name("published-a100.csv")
MARKUP = "<img src=x> | [a](b) *c*"


def test_a_report_replaces_only_an_earlier_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        invoke("analyze", PUBLISHED)
    with pytest.raises(LabError, match="would be overwritten"):
        invoke("analyze", "published-a100-report/runs.csv", "--out", "published-a100-report")
    shutil.copy(PUBLISHED, "report.md")
    with pytest.raises(LabError, match="would be overwritten"):
        invoke("analyze", PUBLISHED, "--out", ".")


def test_the_html_report_stands_alone_with_both_endpoints_side_by_side(context):
    arms = {"dense": {}, "dropped": {"drop": [0.5] * 4}, MARKUP: {"unit_dropout": 0.1}}
    analysis = analyze(fake_record(arm, seed=s, **arms[arm]) for arm in arms for s in (1, 2))
    page, requests = context.new_page(), []
    page.on("request", requests.append)
    page.set_content(html(analysis))
    selected, final = (
        page.get_by_role("img", name=f"Difference in accuracy at the {endpoint}")
        for endpoint in ("selected", "final")
    )
    assert selected.bounding_box()["y"] == final.bounding_box()["y"]
    assert selected.locator(".whisker").count() == 2
    assert (
        page.get_by_role("img", name="Validation loss by epoch").first.locator(".line").count() == 3
    )
    assert page.get_by_role("rowheader", name=MARKUP).count() > 0
    assert not requests
    assert page.locator("img, script, link").count() == 0
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_users_text_stays_text_in_markdown_and_the_terminal():
    analysis = analyze([fake_record(MARKUP + "\x1b[2J"), fake_record("sd_one", unit_dropout=0.1)])
    assert r"\<img src=x\> \| [a\](b) \*c\*" in markdown(analysis)
    assert "| sd_one |" in markdown(analysis)
    assert "\x1b" not in markdown(analysis) + str(analysis)


@given(st.lists(st.floats(1e-30, 1e38), min_size=1, max_size=4), st.booleans())
def test_values_and_ticks_stay_inside_the_plot(values, log):
    scale = Scale(Axis(label="", log=log), values, 0, 100)
    ticks = scale.ticks()
    assert all(0 <= pixel <= 100 for pixel in [*map(scale, values), *(tick for tick, _ in ticks)])
    assert 2 <= len(ticks) <= 10
    assert not any(re.search("nan|inf", label) for _, label in ticks)
