import msgspec
import pytest

from depthlab import LabError, analyze
from depthlab.analysis.loose import analyze_records
from studies.fakes import TUNED, fake_record, run_plan

DROP = {"drop": [0.5, 0, 0, 0]}


def runs(arm, seeds=(1, 2), **fields):
    return [fake_record(arm, seed=seed, **fields) for seed in seeds]


def test_each_arm_is_compared_with_its_own_baseline():
    records = runs("baseline") + runs("baseline", lr=0.1) + runs("d", lr=0.1, **DROP)
    records += runs("plain", residual=False) + runs("units", unit_dropout=0.2)
    analysis = analyze_records(records)
    assert {arm: each.control for arm, each in analysis.comparisons.items()} == {
        "d": "baseline lr=0.1",
        "plain": "baseline lr=0.03",
        "units": "baseline lr=0.03",
    }
    assert not analysis.problems


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"seed": 7}, "no completed run with seed 7"),
        ({"preset": "tiny"}, "differs in hidden"),
        ({"train_size": 1000}, "differs in train_size, data"),
        ({"epochs": 4}, "differs in epochs"),
        ({"lr": 0.1}, "differs in lr"),
        ({"batch_size": 32}, "differs in batch_size"),
        ({"backend": "webgl"}, "differs in backend"),
        ({"status": "stopped"}, "made up"),
        ({"test_size": 0}, "no test data"),
    ],
)
def test_an_unmatched_run_is_not_compared_and_says_why(fields, reason):
    analysis = analyze_records(
        {"a": fake_record("baseline"), "b": fake_record("d", **DROP, **fields)}
    )
    assert not analysis.comparisons
    (problem,) = (problem for problem in analysis.problems if problem.run == "b")
    assert reason in problem.reason


def test_a_repeated_seed_counts_once():
    records = runs("d", status="stopped", **DROP) + runs("baseline") + 2 * runs("d", **DROP)
    analysis = analyze_records(records)
    assert [pair.run for pair in analysis.comparisons["d"].pairs] == ["run 5", "run 6"]
    assert {problem.run for problem in analysis.problems} == {"run 1", "run 2", "run 7", "run 8"}


def test_a_named_control_compares_any_settings():
    analysis = analyze_records(runs("slow", lr=0.01) + runs("fast", lr=0.1), "slow")
    assert analysis.comparisons["fast"].control == "slow"


def test_lines_join_only_nested_masks_with_otherwise_equal_settings():
    records = runs("none") + runs("1", **DROP) + runs("2", drop=[0, 0.5, 0, 0])
    records += runs("13", drop=[0.5, 0, 0.5, 0]) + runs("other rate", drop=[0.2, 0, 0.2, 0.2])
    records += runs("other lr", drop=[0.5, 0.5, 0, 0], lr=0.1)
    records += runs("other seeds", seeds=[9], drop=[0.5, 0.5, 0.5, 0.5])
    charts = {chart.id: chart for chart in analyze_records(records).charts}
    lines = {each.name: each.x for each in charts["depth-final"].series if each.line == "solid"}
    assert lines == {
        "none to 1": [0, 1],
        "none to 2": [0, 1],
        "1 to 13": [1, 2],
        "none to other rate": [0, 3],
    }


def test_no_records_give_an_empty_analysis():
    analysis = analyze_records([])
    assert not (analysis.arms or analysis.charts or analysis.tables)


def write_export(path, runs, **more):
    path.write_bytes(
        msgspec.json.encode({"kind": "depthlab-export", "format": 1, "runs": runs} | more)
    )
    return path


def test_an_export_holds_studies_and_other_runs(tmp_path):
    results = run_plan(TUNED)
    exported = [{"record": each, "plan": "s", "more": 1} for each in results.records.values()]
    exported += [{"record": each, "plan": "h"} for each in runs("baseline") + runs("d", **DROP)]
    exported += [{"record": {"format": 1}, "plan": "h", "id": "broken"}]
    plans = [{"id": "s", "manifest": results.plan}, {"id": "h", "control": "baseline"}]
    path = write_export(tmp_path / "export.json", exported, plans=plans)
    analysis = analyze(path)
    assert list(analysis.comparisons) == ["d"]
    assert analysis.cohorts["Study (part 2)"].comparisons == analyze(results).comparisons
    assert [(each.run, each.kind) for each in analysis.problems] == [("broken", "malformed")]
    assert list(analyze(path, "dropped").comparisons) == ["dense"]
    with pytest.raises(LabError, match="not among the arms"):
        analyze(path, "absent")


@pytest.mark.parametrize(
    ("fields", "message"),
    [({}, "no runs"), ({"format": 2}, "format 1, not 2"), ({"kind": "x"}, "kind")],
)
def test_a_bad_export_is_refused(tmp_path, fields, message):
    with pytest.raises(LabError, match=message):
        analyze(write_export(tmp_path / "export.json", [], **fields))
