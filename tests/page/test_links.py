"""Links and lessons."""

import random
import re
from urllib.parse import parse_qsl, urlencode

import pytest
from playwright.sync_api import expect

from page.steps import FOLLOW, dismiss, follow, records, set_up

CONTROLS = """() => [...document.querySelectorAll(".setup input, .setup select")]
  .map((each) => each.value + each.checked)"""
TYPE = """(field, value) => {
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}"""


@pytest.fixture(scope="module")
def visitor(shared_visit):
    return shared_visit(python=False)


def shared_link(visitor, *hide):
    visitor.button("Share").click()
    for label in hide:
        visitor.page.get_by_role("dialog").get_by_label(label, exact=True).check()
    link = visitor.field("Link").input_value()
    visitor.button("Close").click()
    return link


def test_a_link_restores_the_whole_set_up_and_can_hide_controls(visitor, shared_visit):
    odd = {"rates": [0.1, 0.2, 0.3, 0.4], "sampler": "shuffle-once", "shrinkage": 2e-5, "seed": 9}
    set_up(visitor, changes=["drop", "unit_dropout"], drop_last=True, **odd)
    visitor.field("Branch 3 is droppable").uncheck()
    visitor.field("Learning rate").fill("0.0125")
    link = shared_link(visitor, "Network", "Extra tools")
    pupil = shared_visit(link)
    expect(pupil.field("Hidden widths")).to_have_count(0)
    expect(pupil.page.get_by_role("tab")).to_have_text(["Runs", "Inspect"])
    pupil.button("Show all controls").click()
    for each in (visitor, pupil):
        each.page.get_by_text("More settings").click()
        expect(each.field("Sampler")).to_have_value("shuffle-once")
    assert pupil.page.evaluate(CONTROLS) == visitor.page.evaluate(CONTROLS)
    pupil.field("Epochs").fill("7")
    expect(pupil.page).to_have_url(re.compile("epochs=7"))
    pupil.page.close()


@pytest.mark.parametrize(
    ("hash", "problem"),
    [
        ("lr=-1", 'lr: "-1" is not one of its values'),
        ("epochs=2.5", "epochs:"),
        ("__proto__=1", "__proto__: unknown setting"),
        ("rates=0.1,0.2", "rates: it needs one entry for each of the 4 branches"),
        ("order=1,1,2,3", "order:"),
        ("v=2&lr=1", "later release"),
        ("lesson=<img src=x>", 'there is none named "<img src=x>"'),
    ],
)
def test_a_bad_link_is_explained_and_its_setting_left_at_the_default(visitor, hash, problem):
    follow(visitor, hash)
    assert problem in dismiss(visitor)
    expect(visitor.field("Learning rate")).to_have_value("0.03")
    expect(visitor.page.locator("#outlook")).to_contain_text("= 10 runs")


def test_fuzzed_links_give_a_set_up_or_a_clear_error(visitor):
    set_up(visitor)
    sound = parse_qsl(shared_link(visitor).split("#")[1])
    names = [name for name, _ in sound] + ["hide", "study", "study_seeds", "lesson", "constructor"]
    values = [value for _, value in sound] + [
        *("", "0", "-0", "1", "-1", "0.5", "1e30", "1e400", "NaN", "4294967295", "0x10", " ", "%"),
        *(",", "1,", "8,8", "4,3,2,1", "1," * 50, "true,false", "null", "\0", "🙂", "x" * 5000),
        *("ladder", "subsets", "single", "toString", "plain", "fashion-mnist", "data,more"),
    ]
    rng = random.Random(5)
    hashes = [
        urlencode([*sound, *((rng.choice(names), rng.choice(values)) for _ in range(1 + i % 6))])
        for i in range(150)
    ]
    script = f"""async (hashes) => {{
      const outcomes = [];
      for (const hash of hashes) {{
        await ({FOLLOW})(hash);
        const shown = document.querySelector(".stage :is(#outlook, .error)");
        outcomes.push([shown?.textContent, document.querySelector("main").textContent]);
        for (const button of document.querySelectorAll(".toast button")) button.click();
      }}
      return outcomes.map(([shown, all]) => (/page failed|undefined/.test(all) ? all : shown));
    }}"""
    outcomes = visitor.page.evaluate(script, hashes)
    clear = re.compile(r"\d+ arms? × [\d,]+ (paired )?seeds? = |[a-z_]+: .|choose a change")
    assert [pair for pair in zip(hashes, outcomes, strict=True) if not clear.match(pair[1])] == []
    assert 20 < sum("×" in outcome for outcome in outcomes) < 140


def test_each_lesson_opens_from_the_list_with_steps_and_formulas(visitor):
    visitor.button("Lessons").click()
    lessons = visitor.page.get_by_role("dialog").get_by_role("link")
    expect(lessons.first).to_be_visible()
    titles = lessons.locator("b").all_inner_texts()
    assert titles[:3] == [
        "What dropping a branch does",
        "Why one seed misleads",
        "Selected against final checkpoint",
    ]
    lessons.first.click()
    for title in titles:
        expect(visitor.page.locator("#lesson-title")).to_contain_text(title)
        assert visitor.page.locator(".lesson li").count() >= 3
        assert visitor.page.locator(".lesson dt").count() >= 2
        expect(visitor.page.locator(".toast")).to_have_count(0)
        if title != titles[-1]:
            visitor.page.get_by_role("link", name="Next lesson").click()
    visitor.button("Leave").click()
    expect(visitor.page.locator(".lesson")).to_have_count(0)


def test_the_checkpoint_lesson_shows_what_it_says(visitor):
    follow(visitor, "lesson=checkpoints&seeds=1&backend=cpu")
    expect(visitor.page.locator("#lesson-title")).to_contain_text("Selected against final")
    visitor.run()
    baseline = records(visitor)[0]
    selected, final = (baseline["history"][e - 1] for e in (baseline["selected_epoch"], 40))
    assert final["validation"]["loss"] > 1.1 * selected["validation"]["loss"]
    assert final["validation"]["accuracy"] > selected["validation"]["accuracy"] - 0.01


def test_a_reload_right_after_a_change_keeps_it(shared_visit):
    visitor = shared_visit(python=False)
    with visitor.page.expect_navigation():
        visitor.field("Epochs").evaluate(f"field => {{ ({TYPE})(field, 7); location.reload() }}")
    assert "epochs=7" in visitor.page.url
    expect(visitor.field("Epochs")).to_have_value("7")
    visitor.page.close()


def test_a_flood_of_changes_reaches_the_address_within_safaris_limit(shared_visit):
    visitor = shared_visit(python=False)
    flood = f"""async (field) => {{
      const replace = history.replaceState.bind(history);
      globalThis.written = [];
      history.replaceState = (...given) => (written.push(performance.now()), replace(...given));
      for (let epochs = 3; epochs <= 300; epochs++) {{
        ({TYPE})(field, epochs);
        await new Promise((resolve) => setTimeout(resolve));
      }}
    }}"""
    visitor.field("Epochs").evaluate(flood)
    expect(visitor.page).to_have_url(re.compile("epochs=300"))
    times = visitor.page.evaluate("written")
    assert all(later - first > 30_000 for first, later in zip(times, times[100:], strict=False))
    visitor.page.close()
