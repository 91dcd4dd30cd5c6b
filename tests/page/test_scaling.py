"""The built-in scaling and sampling studies: lessons, real training, and charts."""

import re

import pytest
from playwright.sync_api import expect

from depthlab.studies.study import builtin_studies
from depthlab.visitor import link
from studies.fakes import invoke


@pytest.fixture(scope="module")
def visitor(shared_visit):
    return shared_visit()


def go_to(visitor, address):
    visitor.page.evaluate("hash => { location.hash = hash }", address)


def run_shrunk(visitor, name, changes):
    """A built-in study with some of its text replaced, so that it ends in seconds."""
    text = builtin_studies()[name].replace('title = "', 'title = "Small: ')
    for pattern, replacement in changes.items():
        text, count = re.subn(pattern, replacement, text)
        assert count, pattern
    go_to(visitor, link(plan="study", study="", study_file=text, backend="cpu"))
    expect(visitor.page.locator("#stage-title")).to_have_text(re.search('title = "(.*)"', text)[1])
    visitor.run()
    return visitor.findings()


def report_of(visitor, folder):
    """The HTML report of the runs on show, by way of the page's export."""
    export = folder / "runs.json"
    export.write_bytes(visitor.download(visitor.button("Export JSON")).read_bytes())
    invoke("analyze", export, "--out", folder / "report")
    report = visitor.page.context.new_page()
    report.goto((folder / "report" / "report.html").as_uri())
    return report


@pytest.mark.parametrize(
    ("lesson", "title"),
    [
        ("lazy-rich", "Lazy against rich, MNIST"),
        ("lazy-rich-fashion-mnist", "Lazy against rich, Fashion-MNIST"),
        ("rate-transfer", "Learning-rate transfer, quick"),
        ("samplers", "With or without replacement"),
    ],
)
def test_a_lesson_sets_up_its_study(visitor, lesson, title):
    go_to(visitor, f"#lesson={lesson}")
    expect(visitor.page.locator("#stage-title")).to_have_text(title)
    expect(visitor.page.locator("#lesson-title")).to_be_visible()
    expect(visitor.page.locator("#run")).to_have_attribute("aria-disabled", "false")


def test_the_cnn_study_is_answered_with_its_command(visitor):
    go_to(visitor, "#lesson=lazy-rich-cifar10")
    expect(visitor.page.get_by_text("which only the PyTorch trainer does")).to_be_visible()
    expect(visitor.page.locator("#run")).to_have_attribute("aria-disabled", "true")
    visitor.button("Run on a GPU…").click()
    commands = visitor.page.get_by_role("dialog").get_by_role("textbox").first
    expect(commands).to_have_value(re.compile("depthlab-train lazy-rich-cifar10"))
    visitor.page.keyboard.press("Escape")


def test_lazy_and_rich_are_drawn_at_their_best_rates_and_at_1(visitor, tmp_path):
    changes = {
        r"\[512, 512\]": "[64, 64]",
        r"_size = \d+": "_size = 500",
        "epochs = 15": "epochs = 3",
        r"seeds = \[1, 2, 3\]": "seeds = [1]",
        r"lr.lazy = .*": "lr.lazy = [8, 1e6]",
        r"lr.rich = .*": "lr.rich = [2, 1e6]",
    }
    findings = run_shrunk(visitor, "lazy-rich-fashion-mnist", changes)
    names = ["lazy, lr 8", "rich, lr 2", "lazy, lr 1", "rich, lr 1"]
    expect(findings.locator("[data-chart=rates-loss] .name")).to_have_text(names)
    findings.get_by_text("Also in this study: rate-1").click()
    expect(findings.locator("details [data-topic=final-loss]")).to_contain_text("lower than")
    with report_of(visitor, tmp_path) as report:
        expect(report.locator("figure").nth(1).get_by_role("listitem")).to_have_text(names)


def test_the_sweep_marks_each_widths_best_rate_and_the_diverged_runs(visitor, tmp_path):
    changes = {
        r", \[512, 512\]": "",
        r"seeds = .*": "seeds = [201]",
        r"lr = \[8, .*": "lr = [0.5, 16, 1e6]",
        r"lr = \[2, .*": "lr = [0.1, 4, 1e6]",
    }
    findings = run_shrunk(visitor, "rate-transfer-quick", changes)
    best = ["16 at hidden=32,32; 16 at hidden=128,128", "4 at hidden=32,32; 4 at hidden=128,128"]
    expect(findings.locator("[data-topic=rate]")).to_contain_text(best)
    with report_of(visitor, tmp_path) as report:
        for charts in (findings.locator("[data-chart^=sweep-]"), report.locator("figure")):
            expect(charts).to_have_count(2)
            expect(charts.locator(".best")).to_have_count(4)
            expect(charts.locator(".diverged")).to_have_count(4)


def test_the_samplers_are_paired(visitor, tmp_path):
    changes = {
        r"seeds = .*": "seeds = [201, 202]",
        "test_size = 10000": "test_size = 200\ntrain_size = 500\nepochs = 2\nhidden = [32, 32]",
    }
    findings = run_shrunk(visitor, "samplers", changes)
    expect(findings.locator("[data-topic=final]")).to_contain_text(["shuffle-once", "replacement"])
    expect(findings.locator("[data-chart=final-accuracy]")).to_contain_text("replacement")
    expect(findings).to_contain_text("differ in example order by design (sampler)")
    with report_of(visitor, tmp_path) as report:
        expect(report.locator("figure").first.locator(".seed")).to_have_count(4)
