import json
import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthlab import LabError, analyze
from depthlab.analysis.csv_file import analyze_csv, write_csv
from depthlab.analysis.spreadsheet import to_number
from studies.fakes import STUDY, FakeExecutor, invoke, run_plan

PUBLISHED = Path(__file__).with_name("published-a100.csv")
TEXT = PUBLISHED.read_text()
LINES = TEXT.splitlines()


def test_the_published_intervals_are_reproduced():
    comparisons = json.loads(invoke("analyze", PUBLISHED, "--json").stdout)["comparisons"]
    published = {
        ("sd_constant", "selected_accuracy"): (-0.570000, -0.958035, -0.181965),
        ("sd_constant", "final_accuracy"): (0.043333, -0.032558, 0.119225),
        ("sd_constant", "speedup"): (1.167813, 1.146398, 1.189228),
        ("sd_decreasing", "selected_accuracy"): (-0.376667, -0.930654, 0.177320),
        ("sd_decreasing", "final_accuracy"): (0.110000, -0.003837, 0.223837),
        ("sd_decreasing", "speedup"): (1.167156, 1.149119, 1.185193),
    }
    for (arm, measure), expected in published.items():
        ours = comparisons[arm][measure]
        assert (ours["mean"], ours["low"], ours["high"]) == pytest.approx(expected, abs=6e-7)


def test_sentences_never_claim_equality():
    selected, final, speed, _, near_zero, _ = analyze(PUBLISHED).findings
    assert "sd_constant is 0.57 points less accurate than residual" in selected.text
    assert (selected.verdict, final.verdict, speed.verdict) == ("worse", "not-shown", "better")
    assert "no difference shown" in near_zero.text
    assert "−0.004 to +0.224" in near_zero.text


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        "sep=;\n" + TEXT.replace(",", ";").replace(".", ","),
        re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', TEXT),
        TEXT.replace(",", "\t"),
        "A100 results,,\n\n" + TEXT.replace("\n", ",,\n,,,,,,,\n"),
        TEXT.replace(",", " , ").replace(LINES[0].replace(",", " , "), LINES[0].upper()),
        re.sub(r",(\d+)(?=,)", r",\1.0", TEXT),
        "\n".join(",".join(line.split(",")[::-1]) for line in [LINES[0], *LINES[:0:-1]]),
    ],
    ids=["bom", "cr", "semicolons", "quoted", "tabs", "title", "spaces", "floats", "reordered"],
)
def test_a_spreadsheets_file_gives_the_same_result(tmp_path, saved):
    (tmp_path / "saved.csv").write_bytes(saved.encode())
    assert analyze(tmp_path / "saved.csv").comparisons == analyze(PUBLISHED).comparisons


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lacks arm"),
        (LINES[0], "no rows"),
        (TEXT.replace("train_s", "time"), "lacks train_s"),
        (TEXT + LINES[1], "line 11: residual seed 101 is also on line 2"),
        (TEXT.replace("0.066853613", "NaN"), "line 2: primary_ce"),
        (TEXT.replace(",157,", ",0.98,"), "line 2: primary_errors: expected a whole number"),
        (TEXT.replace(",157,", ",10001,"), "up to the test size"),
        (TEXT.replace("66.393466", "66,393466"), "line 2 has more cells"),
        (TEXT.replace("residual,102", "Residual,102"), "look like one arm"),
        (TEXT.replace("residual,102", "<b>residual</b>,102"), "look like one arm"),
        (LINES[0] + '\na,1,1,1,1,1,1,"1,234"', "decimal or a thousands comma"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_is_refused_with_the_cause(text, message):
    with pytest.raises(LabError, match=message):
        analyze_csv(text)


def test_a_total_row_is_left_out_but_an_arm_of_that_name_is_not():
    analysis = analyze_csv(TEXT + "Total,918,100,1500,0.6,1400,0.8,540")
    assert analysis.complete
    assert analysis.comparisons == analyze(PUBLISHED).comparisons
    assert "Line 11 sums up other rows, and was left out." in analysis.notes
    assert "mean" in analyze_csv(TEXT.replace("sd_constant", "mean")).comparisons


def test_an_accent_is_the_same_however_it_is_composed():
    text = TEXT.replace("sd_constant", "caf\xe9").replace("caf\xe9", "cafe\u0301", 1)
    assert analyze_csv(text).comparisons["caf\xe9"].final_accuracy.n == 3


def test_control_and_test_size_can_be_chosen():
    analysis = analyze_csv(TEXT, "sd_constant", test_size=5000)
    assert analysis.comparisons["residual"].selected_accuracy.mean == pytest.approx(1.14)
    with pytest.raises(LabError, match="not among the arms"):
        analyze_csv(TEXT, "dense")


def test_a_missing_row_leaves_the_results_incomplete():
    analysis = analyze_csv("\n".join(LINES[:-1]))
    assert [(p.run, p.kind) for p in analysis.problems] == [("sd_decreasing seed 103", "missing")]
    assert not analysis.complete


def test_our_own_csv_reads_back_and_holds_no_formula():
    study = STUDY + 'arms."=SUM(1;2), \\"x\\"".lr = 0.1\ncohorts.other.base.epochs = 2'
    executor = FakeExecutor(
        status=lambda job: "diverged" if job.name == "main--dropped--2" else "completed"
    )
    original = analyze(run_plan(study, executor=executor))
    text = write_csv(original)
    assert not re.search(r'(^|,)"?=', text, re.MULTILINE)
    again = analyze_csv(text)
    for ours, theirs in (original, again), (original.cohorts["other"], again.cohorts["other"]):
        assert ours.comparisons.keys() == theirs.comparisons.keys()
        for arm, each in ours.comparisons.items():
            other = theirs.comparisons[arm]
            assert (each.final_accuracy, each.speedup) == (other.final_accuracy, other.speedup)
    assert [problem.kind for problem in again.problems] == ["diverged"]


@given(st.floats(0, 1e12), st.sampled_from(["", ",.3f", ".4e"]))
def test_numbers_are_read_under_either_decimal_mark(value, style):
    text = format(abs(value), style)
    expected = float(text.replace(",", ""))
    assert to_number(text, ".") == to_number(text.translate({44: 46, 46: 44}), ",") == expected


@given(st.integers(0, len(TEXT)), st.integers(0, 12), st.text(',;"\n\r\0.e-0 x', max_size=5))
def test_a_damaged_file_gives_an_analysis_or_a_message(start, length, patch):
    with suppress(LabError):
        assert analyze_csv(TEXT[:start] + patch + TEXT[start + length :]).arms
