"""Plans, their findings, and results out of the page and into it. One tab, one Python."""

import csv
import io
import json
import re
import shutil
import statistics
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from PIL import Image
from playwright.sync_api import expect

from depthlab.bench.page import multiplied
from page.inspecting import drop
from page.steps import (
    cells,
    chart_table,
    dismiss,
    exported,
    follow,
    records,
    set_up,
    start_and_hold,
)
from studies.fakes import invoke

TUNED = """
title = "Tuned <b>here</b>"
seeds = [11, 12]
[base]
hidden = [24, 16]
train_size = 300
validation_size = 100
test_size = 100
epochs = 2
[arms]
dense = {}
dropped = { drop = [0.3] }
[tuning]
seeds = [1]
lr = [0.00001, 0.05, 1e9]
"""


@pytest.fixture(scope="module")
def visitor(shared_visit):
    return shared_visit()


def file(name, content):
    data = content.encode() if isinstance(content, str) else content
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def run(visitor, **settings):
    set_up(visitor, **settings)
    visitor.run()
    return visitor.findings()


def number(text):
    return float(text.replace("−", "-"))


def test_a_comparison_gives_the_paired_t_interval_at_both_endpoints(visitor):
    findings = run(visitor, seeds=5, lr=0.1, epochs=6, train_size=200)
    trained = records(visitor)
    assert [(r["arm"], r["spec"]["seed"]) for r in trained] == [
        (arm, seed) for seed in range(201, 206) for arm in ("baseline", "drop 1+2+3+4")
    ]
    ((_, pairs, *intervals, _),) = cells(findings.locator("[data-table=accuracy]"))
    assert pairs == "5"
    for endpoint, shown in zip(("selected", "final"), intervals, strict=True):
        scores = [100 * record["test"][endpoint]["accuracy"] for record in trained]
        gaps = [arm - control for control, arm in zip(scores[::2], scores[1::2], strict=True)]
        mean, half = statistics.mean(gaps), 2.776445 * statistics.stdev(gaps) / 5**0.5
        found = [number(each) for each in re.findall(r"−?[\d.]+", shown)]
        assert found == pytest.approx([mean, mean - half, mean + half], abs=1e-3)
        expect(findings.locator(f"[data-topic={endpoint}]")).to_contain_text(f"{abs(mean):.2f}")
    expect(findings.locator(".chart .marker.seed")).to_have_count(10)
    expect(findings).to_contain_text("you overfit them")
    expect(visitor.page.locator("#outcome .verdict")).to_have_text(
        findings.locator(".verdict").all_inner_texts()
    )
    expect(visitor.page.locator(".diagram figcaption")).to_contain_text("drop 1+2+3+4")
    shown = [
        int(text.split("%")[0]) for text in visitor.page.locator(".measured").all_inner_texts()
    ]
    rates = [[100 * skips / r["steps"] for skips in r["skips"]] for r in trained[1::2]]
    assert any(shown == pytest.approx(each, abs=0.51) for each in rates)


def test_one_seed_gives_no_interval(visitor):
    expect(run(visitor, seeds=1).locator(".verdict")).to_have_text(["One seed"] * 3)


def test_one_model(visitor):
    run(visitor, plan="single", arm="plain", seeds=1)
    (record,) = records(visitor)
    accuracy = f"{record['test']['final']['accuracy']:.2%}"
    expect(visitor.page.locator("#outcome")).to_contain_text(f"{accuracy} at the final one")
    expect(visitor.rows().first).to_contain_text(accuracy)
    curve = chart_table(visitor, "live-loss")
    losses = [checkpoint["validation"]["loss"] for checkpoint in record["history"]]
    assert [number(row[3]) for row in curve] == pytest.approx(losses, 1e-3)


def test_adding_branches_in_a_chosen_order(visitor):
    set_up(visitor, plan="ladder", seeds=1)
    visitor.field("Branch added at step 1").select_option("3")
    visitor.field("Branch added at step 2").select_option("4")
    visitor.run()
    visitor.findings()
    rows = chart_table(visitor, "depth-final")
    assert [row[1] for row in rows] == ["none", "3", "3, 4", "1, 3, 4", "1, 2, 3, 4"]
    trained = records(visitor)
    assert len({record["hashes"]["init"] for record in trained}) == 1
    assert [row[3] for row in rows] == [
        f"{100 * record['test']['final']['accuracy']:.2f}" for record in trained
    ]


def test_all_subsets_are_joined_only_where_they_nest(visitor):
    findings = run(visitor, plan="subsets", seeds=1, epochs=1)
    assert len({tuple(record["spec"]["drop"]) for record in records(visitor)}) == 16
    edges_of_a_four_cube = 32
    lines = findings.locator("[data-chart=depth-selected] .series .line")
    expect(lines).to_have_count(edges_of_a_four_cube)


def test_only_matched_runs_are_compared(visitor):
    run(visitor, plan="single", arm="baseline", lr=0.02)
    visitor.delete_all_runs()
    run(visitor, plan="single", arm="baseline", lr=0.02)
    run(visitor, plan="single", lr=0.04, batch_size=50)
    visitor.field("Tick all runs").check()
    visitor.button("Compare ticked").click()
    findings = visitor.findings()
    expect(findings.locator(".problems")).to_contain_text("differs in batch_size, lr")
    expect(findings.locator(".sentences")).to_have_count(0)
    run(visitor, plan="single", lr=0.02, seed=202)
    visitor.field("Showing").select_option(index=0)
    expect(findings.locator("[data-topic=final]")).to_contain_text("One seed")
    expect(findings).to_contain_text("not compared")


def test_an_uploaded_study_tunes_and_its_export_is_analysed_alike(visitor):
    set_up(visitor, plan="study", study="")
    visitor.upload("Open a study file…", file("tuned.toml", TUNED))
    expect(visitor.page.locator("#stage-title")).to_have_text("Tuned <b>here</b>")
    visitor.field("Seeds").fill("3")
    expect(visitor.page.locator(".outline")).to_contain_text("Tuning: 6 runs. Confirmation: 6 runs")
    visitor.run()
    findings = visitor.findings()
    expect(findings).to_contain_text("chosen by tuning: dense 0.05, dropped 0.05")
    expect(visitor.page.locator("#advice")).to_have_count(0)
    trained = records(visitor)
    assert [r["test"] for r in trained if r["spec"]["seed"] == 1] == [None] * 6
    assert [(r["spec"]["seed"], r["spec"]["lr"]) for r in trained if r["test"]] == [
        (seed, 0.05) for seed in (11, 11, 12, 12, 13, 13)
    ]
    path = visitor.download(visitor.button("Export JSON"))
    analysis = json.loads(
        invoke("analyze", path.rename(path.with_suffix(".json")), "--json").stdout
    )
    ((_, _, _, final, _),) = cells(findings.locator("[data-table=accuracy]"))
    mean = analysis["comparisons"]["dropped"]["final_accuracy"]["mean"]
    assert number(final.split()[0]) == pytest.approx(mean, abs=1e-3)


def test_a_stopped_study_goes_on_without_training_anything_twice(visitor):
    set_up(visitor, plan="study", study="", study_file=TUNED.replace("epochs = 2", "epochs = 60"))
    start_and_hold(visitor, after=3)
    expect(visitor.page.locator("#plan-progress")).to_have_text(re.compile("^3 of 10"))
    visitor.button("Stop").click()
    visitor.wait_for_end()
    before = [record for record in records(visitor) if record["status"] != "stopped"]
    visitor.run("Go on")
    after = records(visitor)
    assert 0 < len(before) < len(after) == 10
    assert all(record in after for record in before)
    expect(visitor.findings().locator("[data-topic=final]")).to_contain_text("2 seeds")


def test_a_bad_study_file_names_its_fault(visitor):
    set_up(visitor, plan="study", study_file="[base]\nepoch = 3")
    expect(visitor.page.locator(".stage [role=alert]")).to_contain_text("epoch")
    expect(visitor.button("Run")).to_be_disabled()
    visitor.upload("Open a study file…", file("wide.toml", "seeds = [1]".encode("utf-16")))
    assert "not UTF-8" in dismiss(visitor)


def test_the_transfer_lesson_runs_its_built_in_study(visitor):
    follow(visitor, "#lesson=rate-transfer&study_seeds=1&backend=cpu")
    expect(visitor.page.locator("#outlook")).to_contain_text("60 runs")
    visitor.run()
    expect(visitor.findings().locator(".chart .marker.best")).to_have_count(6)
    expect(visitor.findings().locator(".chart .marker.diverged").first).to_be_attached()


def test_a_cnn_study_is_answered_with_its_command(visitor):
    set_up(visitor, plan="study", study="lazy-rich-cifar10")
    expect(visitor.page.locator(".stage")).to_contain_text("only the PyTorch trainer")
    expect(visitor.button("Run")).to_be_disabled()
    expect(visitor.field("Command")).to_have_value(re.compile("^depthlab-train lazy-rich-cifar10 "))


def test_exports_hold_everything_and_import_to_the_same(visitor):
    findings = run(visitor)
    sentences, export = findings.locator(".sentences").inner_text(), exported(visitor)
    assert "inference_preview" in export
    for each in export["runs"]:
        record, test = each["record"], each["record"]["test"]
        assert record["attempts"][0]["passed"]
        for endpoint in ("selected", "final"):
            rows, matrix = each["probabilities"][endpoint], each["confusion"][endpoint]
            assert [row.index(max(row)) for row in rows] == test[endpoint]["predictions"]
            assert [sum(row) for row in rows] == pytest.approx([1] * 200, abs=1e-3)
            assert [sum(row) for row in matrix] == [20] * 10
            assert sum(matrix[i][i] for i in range(10)) == 200 - test[endpoint]["errors"]
    table = visitor.download(visitor.button("Export CSV")).read_text("utf-8-sig")
    assert len(list(csv.DictReader(io.StringIO(table)))) == 4

    svg = ElementTree.parse(visitor.download(visitor.button("SVG of Validation loss")))
    assert {"Validation loss", "baseline", "Epoch"} <= set(svg.getroot().itertext())
    with Image.open(visitor.download(visitor.button("PNG of Validation loss"))) as image:
        assert (213, 94, 0) in {color for _, color in image.convert("RGB").getcolors(1 << 24)}

    visitor.delete_all_runs()
    for message in ("Imported 4 runs.", "Imported 0 runs; 4 were here already."):
        visitor.upload("Import files…", file("runs.json", json.dumps(export)))
        assert dismiss(visitor) == message
    expect(findings.locator(".sentences")).to_have_text(sentences, use_inner_text=True)
    assert exported(visitor)["runs"] == export["runs"]

    visitor.upload("Import files…", file("cut.json", json.dumps(export)[:-9]))
    assert dismiss(visitor).startswith("Not imported: cut.json")


def test_the_trainer_s_results_import_as_a_folder_or_a_zip(visitor, tmp_path):
    study, out = tmp_path / "tuned.toml", tmp_path / "results"
    study.write_text(TUNED)
    command = [sys.executable, "-m", "depthlab_trainer", study, "--out", out, "--device", "cpu"]
    subprocess.run(command, check=True, capture_output=True)
    visitor.upload("Import a folder…", out)
    assert dismiss(visitor) == "Imported 10 runs."
    expect(visitor.findings()).to_contain_text("chosen by tuning: dense 0.05, dropped 0.05")
    expect(visitor.findings().locator("[data-topic=final]")).to_contain_text("2 seeds")
    zipped = shutil.make_archive(tmp_path / "zipped", "zip", out)
    visitor.upload("Import files…", zipped)
    assert dismiss(visitor) == "Imported 0 runs; 10 were here already."
    drop(visitor, zipped)
    expect(visitor.page.locator(".own [role=alert]")).to_contain_text("give them to Import files…")
    drop(visitor, out)
    assert dismiss(visitor) == "Imported 0 runs; 10 were here already."
    expect(visitor.rows().first).to_be_visible()


def test_a_thousand_runs_import_open_analyse_and_export(visitor, tmp_path):
    run(visitor, test_size=20)
    export, path = multiplied(exported(visitor), 1000), tmp_path / "many.json"
    visitor.delete_all_runs()
    path.write_text(json.dumps(export))
    visitor.upload("Import files…", path)
    assert dismiss(visitor) == "Imported 1,000 runs."
    expect(visitor.page.locator("#panel-runs .pager")).to_contain_text("1–30 of 1,000")
    expect(visitor.findings().locator(".pager").first).to_contain_text("1–4 of 250")
    assert {run["id"] for run in exported(visitor)["runs"]} == {
        f"{run['plan']}/{run['name']}" for run in export["runs"]
    }
    visitor.page.reload()
    pager = visitor.page.locator("#panel-runs .pager")
    expect(pager).to_contain_text("1–30 of 1,000")

    # The menu lists all runs and the newest plans; an older one joins it while it is on show.
    options = visitor.field("Showing").locator("option")
    expect(options).to_have_count(31)
    for _ in range(5):
        pager.get_by_role("button", name="Next").click()
    visitor.button("Show findings").first.click()
    expect(options.nth(31)).to_have_js_property("selected", True)
