"""The set-up's controls, and what they make the page train."""

import re

import pytest
from playwright.sync_api import expect

from depthlab.spec import parse_spec
from depthlab.studies.plan import plan_study
from depthlab.studies.study import parse_study
from page.steps import cells, follow, records, set_up


@pytest.fixture(scope="module")
def visitor(shared_visit):
    visitor = shared_visit(python=False)
    visitor.page.get_by_text("More settings").click()
    return visitor


def test_the_first_thing_to_run_is_five_paired_seeds_with_an_estimate(visitor):
    follow(visitor, "#")
    outlook = re.compile(r"2 arms × 5 paired seeds = 10 runs, about \d+ (s|min) on this device")
    expect(visitor.page.locator("#outlook")).to_have_text(outlook)
    expect(visitor.page.get_by_role("img", name="Training example of")).to_have_count(10)
    expect(visitor.page.locator(".curves .series")).to_have_count(0)


def test_presets_and_custom_widths_redraw_the_diagram(visitor):
    set_up(visitor)
    parameters = visitor.page.locator("#parameters")
    counts = {"tiny": 124_090, "equal": 167_818, "wide": 772_810, "full": 11_972_510}
    for preset, count in (counts | {"small": 294_250}).items():
        visitor.page.get_by_role("radio", name=preset).check()
        expect(parameters).to_have_text(f"{count:,} parameters")
    visitor.field("Drop rate of branch 4").fill("0.1")
    for text in ("40 30 20 10 ", "40 30 20 10 5"):
        visitor.field("Hidden widths").fill(text)
    expect(visitor.field("Drop rate of branch 4")).to_have_value("0.1")
    visitor.field("Hidden widths").fill("20, 10")
    expect(parameters).to_have_text(f"{785 * 20 + 21 * 10 + 11 * 10:,} parameters")
    expect(visitor.page.locator(".diagram li")).to_have_count(4)


@pytest.mark.parametrize(
    ("label", "text", "field"),
    [
        ("Hidden widths", "16 32", "hidden"),
        ("Hidden widths", "sixteen", "hidden"),
        ("Hidden widths", "8 " * 10, "hidden"),
        ("Rate for all", "1", "drop"),
        ("Learning rate", "", "lr"),
        ("Batch size", "1025", "batch_size"),
        ("Training", "50010", "train_size"),
        ("Seeds", "0", "seeds"),
    ],
)
def test_a_bad_value_is_named_and_blocks_run(visitor, label, text, field):
    set_up(visitor)
    visitor.field(label).fill(text)
    expect(visitor.page.locator(".stage [role=alert]")).to_have_text(re.compile(f"^{field}: "))
    expect(visitor.field(label)).to_have_attribute("aria-invalid", "true")
    expect(visitor.button("Run")).to_be_disabled()


def test_every_control_reaches_the_runs_and_the_gpu_study_file(visitor):
    set_up(visitor)
    visitor.field("Branch 2 is droppable").uncheck()
    visitor.field("Unit dropout").check()
    visitor.field("Plain network").check()
    typed = {
        **{"Rate for all": 0.2, "Drop rate of branch 4": 0.6, "Dropout rate": 0.1, "Seeds": 1},
        **{"Learning rate": 0.5, "Epochs": 3, "Batch size": 32, "First seed": 7},
        **{"Training": 300, "Validation": 50, "Test": 70, "Momentum": 0.8, "Validate every": 2},
    }
    visitor.field("Dataset").select_option("fashion-mnist")
    for label, value in typed.items():
        visitor.field(label).fill(str(value))
    chosen = {"Schedule": "decreasing", "Loss": "squared-error", "Sampler": "replacement"}
    for label, value in (chosen | {"Parameterization": "mup"}).items():
        visitor.field(label).select_option(value)
    visitor.run()
    trained = records(visitor)
    shared = {
        **{"dataset": "fashion-mnist", "train_size": 300, "validation_size": 50, "test_size": 70},
        **{"lr": 0.5, "epochs": 3, "batch_size": 32, "seed": 7, "momentum": 0.8},
        **{"loss": "squared-error", "sampler": "replacement", "parameterization": "mup"},
        "evaluate_every": 2,
    }
    assert all(record["spec"].items() >= shared.items() for record in trained)
    of_arm = ("drop", "drop_schedule", "unit_dropout", "residual")
    assert [[record["spec"][field] for field in of_arm] for record in trained] == [
        [[0, 0, 0, 0], "constant", 0, True],
        [[0.2, 0, 0.2, 0.6], "decreasing", 0, True],
        [[0, 0, 0, 0], "constant", 0.1, True],
        [[0, 0, 0, 0], "constant", 0, False],
    ]

    visitor.button("Run on a GPU…").click()
    command = "depthlab-train study.toml --out results/study --device cuda"
    expect(visitor.field("Command")).to_have_value(command)
    text = visitor.download(visitor.button("Download study.toml")).read_text("utf-8")
    visitor.button("Close").click()
    planned = [(run.arm, run.spec) for run in plan_study(parse_study(text)).runs]
    assert planned == [(record["arm"], parse_spec(record["spec"])) for record in trained]


def test_the_historical_recipe_on_the_whole_pools(visitor):
    set_up(visitor, plan="single", seeds=1, epochs=1, hidden=[8, 8], batch_size=256)
    visitor.field("The historical recipe").check()
    visitor.button("Use the whole pools").click()
    visitor.run()
    (record,) = records(visitor)
    recipe = {"raw_pixels": True, "head_relu": True, "lr": 0.001, "shrinkage": 2e-5}
    pools = {"train_size": 50_000, "validation_size": 10_000, "test_size": 10_000}
    assert record["spec"].items() >= (recipe | pools).items()
    assert len(record["test"]["labels"]) == 10_000


@pytest.mark.parametrize(
    ("name", "stem", "head"),
    [  # initial SD, multiplier and rate, from the formulas in docs/scaling.md at width 512
        ("ntp", [1, 1 / 28, 1], [1, 512**-0.5, 1]),
        ("ntp-lr", [1 / 28, 1, 1 / 784], [512**-0.5, 1, 1 / 512]),
        ("mup", [512**-0.5, 512**0.5 / 28, 1], [512**-0.5, 512**-0.5, 1]),
        ("mup-lr", [1 / 28, 1, 512 / 784], [1 / 512, 1, 1 / 512]),
        ("mfp", [1, 1 / 28, 512], [1, 1 / 512, 512]),
    ],
)
def test_each_layer_s_scale_multiplier_and_rate(visitor, name, stem, head):
    set_up(visitor, hidden=[512, 512], parameterization=name)
    rows = cells(visitor.page.get_by_role("table", name="Each layer's scales"))
    assert [row[0] for row in rows] == ["Stem", "Branch 1", "Head"]
    assert [float(cell) for cell in rows[0][1:] + rows[2][1:]] == pytest.approx(stem + head, 5e-3)


def test_without_python_the_runs_are_kept_and_the_page_says_so(visitor):
    set_up(visitor, seeds=1)
    visitor.run()
    expect(visitor.page.locator(".findings [role=alert]")).to_contain_text("the runs are kept")
    assert [record["status"] for record in records(visitor)] == ["completed"] * 2


def test_divergence_comes_with_advice_that_works(visitor):
    set_up(visitor, seeds=1, lr=1e6)
    visitor.run()
    expect(visitor.page.locator("#outcome")).to_contain_text("2 runs diverged")
    expect(visitor.page.locator("#advice")).to_contain_text("Try a lower learning rate")
    visitor.button("Set it to 0.03").click()
    visitor.run()
    assert [record["status"] for record in records(visitor)] == ["completed"] * 2
    expect(visitor.page.locator("#advice")).to_have_count(0)


def test_the_live_view_and_stop(visitor):
    set_up(visitor, plan="single", epochs=10_000, train_size=4000, rates=[0.2, 0.5, 0.5, 0.8])
    visitor.field("Branch 2 is droppable").uncheck()
    page = visitor.page
    visitor.start()
    branches = page.locator(".diagram li")
    expect(branches.nth(4)).to_have_class(re.compile("dropped"))
    expect(branches.nth(4)).not_to_have_class(re.compile("dropped"))
    expect(branches.nth(3)).not_to_have_class(re.compile("drop"))
    expect(branches.nth(2).locator(".measured")).to_have_text(re.compile(r"^(1[89]|2[012])%"))
    expect(branches.nth(5).locator(".measured")).to_have_text(re.compile(r"^(7[89]|8[012])%"))
    expect(page.locator("#plan-progress")).to_contain_text("0 of 2 runs on cpu")
    expect(page.locator("#clocks")).to_have_text(re.compile(r"Training .*[1-9].* s · evaluation"))
    expect(page.locator("[data-chart=live-loss] .series").first).to_be_attached()
    page.get_by_role("radio", name="By time").check()
    expect(page.locator("[data-chart=live-accuracy]")).to_contain_text("Training time, s")
    visitor.button("Stop").click()
    visitor.wait_for_end()
    stopped = records(visitor)[0]
    assert (stopped["status"], stopped["test"]) == ("stopped", None)
    assert stopped["history"]
    expect(page.locator(".unfinished")).to_contain_text("stopped after 0 of 2 runs")
