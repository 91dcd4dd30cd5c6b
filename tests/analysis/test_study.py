import json
import shutil

import pytest
from msgspec.structs import replace

from depthlab import LabError, analyze
from depthlab.analysis.study import results_from
from depthlab.analysis.text import plain_text
from depthlab.record import Diagnostics, Score
from depthlab.studies.study import builtin_studies
from studies.fakes import STUDY, TUNED, FakeExecutor, invoke, plan_of, run_plan

RUN = "main--dropped--2"


def kinds(analysis):
    return [(problem.run, problem.kind) for problem in analysis.problems]


def edit(path, change):
    value = json.loads(path.read_text())
    change(value)
    path.write_text(json.dumps(value))


@pytest.fixture
def folder(tmp_path):
    run_plan(TUNED, tmp_path)
    return tmp_path


def test_analyze_prints_tables_and_writes_every_format(folder):
    assert "Accuracy and speed against dense" in invoke("analyze", folder).stdout
    assert {path.name for path in (folder / "report").iterdir()} == {
        "analysis.json",
        "runs.csv",
        "comparisons.csv",
        "report.md",
        "report.html",
    }
    printed = json.loads(invoke("analyze", folder, "--json").stdout)
    assert printed == json.loads((folder / "report/analysis.json").read_text("utf-8"))


def test_differences_are_paired_by_seed():
    results = run_plan(STUDY)
    comparison = analyze(results).comparisons["dropped"]
    pairs = [
        [results.records[f"main--{arm}--{s}"] for arm in ("dropped", "dense")] for s in (1, 2, 3)
    ]
    points = [100 * (a.test.final.accuracy - c.test.final.accuracy) for a, c in pairs]
    assert comparison.final_accuracy.mean == pytest.approx(sum(points) / 3)
    ratios = [c.seconds.train / a.seconds.train for a, c in pairs]
    assert comparison.speedup.mean == pytest.approx(sum(ratios) / 3)
    ours, theirs = (set(record.test.selected.wrong) for record in pairs[0])
    changes = comparison.selected_changes[0]
    assert (changes.newly_wrong, changes.repaired) == (len(ours - theirs), len(theirs - ours))
    assert changes.disagreements == len(ours ^ theirs)


@pytest.mark.parametrize(
    ("damage", "kind"),
    [
        (lambda path: path.unlink(), "missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:500]), "malformed"),
        (lambda path: edit(path, lambda record: record.update(format=2)), "malformed"),
        (lambda path: edit(path, lambda record: record["seconds"].update(train=1)), "tampered"),
        (lambda path: shutil.copy(path.with_stem("main--dropped--1"), path), "tampered"),
    ],
)
def test_require_complete_names_the_run(folder, damage, kind):
    assert invoke("analyze", folder, "--require-complete").exit_code == 0
    damage(folder / f"runs/{RUN}.json")
    assert kinds(analyze(folder)) == [(RUN, kind)]
    assert analyze(folder).comparisons["dropped"].final_accuracy.n == 2
    assert invoke("analyze", folder).exit_code == 0
    with pytest.raises(LabError, match=f"{kind} .*{RUN}"):
        invoke("analyze", folder, "--require-complete")


def test_a_diverged_confirmation_run_leaves_its_partner_unpaired():
    def status(job):
        return "diverged" if job.name == "main--dense--2" else "completed"

    analysis = analyze(run_plan(STUDY, executor=FakeExecutor(status=status)))
    assert kinds(analysis) == [("main--dense--2", "diverged"), (RUN, "unpaired")]
    assert not analysis.complete


def test_divergence_in_tuning_is_counted_but_allowed():
    executor = FakeExecutor(status=lambda job: "diverged" if job.spec.lr == 0.1 else "completed")
    analysis = analyze(run_plan(TUNED, executor=executor))
    assert [problem.kind for problem in analysis.problems] == ["diverged"] * 2
    assert analysis.complete


def test_an_edited_selection_is_noticed(folder):
    edit(folder / "selection.json", lambda frozen: frozen["arms"]["dense"].update(lr=0.1))
    assert ("selection.json", "tampered") in kinds(analyze(folder))


def test_a_run_cut_out_of_the_manifest_is_noticed(folder):
    edit(folder / "manifest.json", lambda plan: plan["runs"].pop())
    assert kinds(analyze(folder)) == [("main--dropped--3", "tampered")]


def test_the_trainers_diagnostics_are_tabled():
    results, score = run_plan(STUDY), Score(loss=1, accuracy=0.25, errors=3)
    results.records[RUN].diagnostics = Diagnostics(gradient_norms=[], train_final=score)
    table = analyze(results).tables[-1]
    assert (table.columns[1:], table.rows[1]) == (["Training set, final"], ["dropped", "25.00"])


def test_only_records_that_the_manifest_names_are_read(folder):
    before = analyze(folder)
    edit(
        shutil.copy(folder / f"runs/{RUN}.json", folder / "runs/x.json"),
        lambda r: r["spec"].update(seed=8),
    )
    after = analyze(folder)
    assert (after.arms, after.complete) == (before.arms, True)
    assert kinds(after) == [("x.json", "not-compared")]


def test_records_without_a_manifest_are_analysed_but_not_complete(folder):
    expected = analyze(folder).comparisons
    (folder / "manifest.json").unlink()
    analysis = analyze(folder)
    assert [c.final_accuracy for c in analysis.comparisons.values()] == [
        expected["dropped"].final_accuracy
    ]
    assert not analysis.complete


@pytest.mark.parametrize(
    "change",
    [
        lambda record: setattr(record.test.final, "errors", 0),
        lambda record: setattr(record.test.selected, "accuracy", 1.0),
        lambda record: record.test.final.predictions.reverse(),
        lambda record: setattr(record, "selected_epoch", 1),
        lambda record: setattr(record, "test", None),
        lambda record: record.history.clear(),
    ],
)
def test_a_record_that_contradicts_itself_is_tampered(change):
    results = run_plan(STUDY)
    change(results.records[RUN])
    assert kinds(analyze(results)) == [(RUN, "tampered")]


@pytest.mark.parametrize("name", ["init", "order", "data", "split"])
def test_unequal_hashes_do_not_pair(name):
    results = run_plan(STUDY)
    setattr(results.records[RUN].hashes, name, "other")
    analysis = analyze(results)
    assert (kinds(analysis), analysis.complete) == ([(RUN, "unpaired")], False)


@pytest.mark.parametrize(
    ("setting", "note"),
    [
        ("sampler = 'replacement'", "example order by design (sampler)"),
        ("preset = 'tiny'", "initial weights by design (widths)"),
        ("parameterization = 'mup'", "initial weights by design (parameterization)"),
    ],
)
def test_hashes_that_a_setting_changes_are_excused_and_named(setting, note):
    results = run_plan(STUDY + f"arms.other.{setting}")
    assert analyze(results).comparisons["other"].notes == [f"The pairs differ in {note}."]
    results.records["main--other--1"].hashes.data = "other"
    assert kinds(analyze(results)) == [("main--other--1", "unpaired")]


@pytest.mark.parametrize(
    "change", [{"device": "x"}, {"software": {"a": "1"}}, {"source_hash": "x"}, {"concurrency": 2}]
)
def test_times_pair_only_under_equal_conditions(change):
    results = run_plan(STUDY)
    results.records[RUN].environment = replace(results.records[RUN].environment, **change)
    comparison = analyze(results).comparisons["dropped"]
    assert (comparison.final_accuracy.n, comparison.speedup.n) == (3, 2)
    assert "Seed 2's times are not compared" in comparison.notes[0]


def test_the_threshold_marks_censored_runs():
    reached = analyze(run_plan(STUDY)).arms["dense"].threshold[0]
    censored = analyze(run_plan(STUDY + "threshold = 0.999"))
    assert (reached.epoch, reached.censored) == (2, False)
    assert [(each.epoch, each.censored) for each in censored.arms["dense"].threshold] == [
        (3, True)
    ] * 3
    assert ">3, >3, >3" in plain_text(censored)


def test_the_full_study_omits_the_published_share_of_work():
    analysis = analyze(run_plan(builtin_studies()["stochastic-depth"]))
    for arm in ("sd_constant", "sd_decreasing"):
        omitted = analysis.arms[arm].omitted
        assert omitted.expected_branches == pytest.approx(1)
        assert omitted.expected_share == pytest.approx(0.14626, abs=5e-6)
    assert analysis.arms["sd_constant"].omitted.executed_share == pytest.approx(0.14626, abs=5e-6)
    assert list(analysis.arms) == [
        "plain",
        "residual",
        "sd_constant",
        "sd_decreasing",
        "unit_dropout",
    ]
    assert len(analysis.cohorts["fidelity"].tables[0].rows) == 9


def test_the_control_can_be_changed(folder):
    ours, theirs = analyze(folder), analyze(folder, "dropped")
    assert (
        theirs.comparisons["dense"].final_errors.mean
        == -ours.comparisons["dropped"].final_errors.mean
    )
    with pytest.raises(LabError, match="not among the arms"):
        analyze(folder, "absent")


def test_every_stage_of_an_unfinished_study_can_be_analysed():
    plan, records = plan_of(TUNED), list(run_plan(TUNED).records.values())
    for count in range(len(records) + 1):
        analysis = analyze(results_from(plan, records[:count]))
        assert [problem.kind for problem in analysis.problems] == ["missing"] * (14 - count)


def test_on_a_grid_the_control_is_at_the_same_point():
    comparisons = analyze(run_plan(STUDY + "grid.batch_size = [16, 32]")).comparisons
    assert {arm: each.control for arm, each in comparisons.items()} == {
        f"dropped batch_size={size}": f"dense batch_size={size}" for size in (16, 32)
    }


def test_a_sweep_marks_the_best_rate_and_the_diverged_runs():
    def status(job):
        unstable = (job.spec.hidden[0], job.spec.lr, job.spec.seed) == (16, 0.03, 2)
        return "diverged" if unstable else "completed"

    study = "seeds = [1, 2]\ngrid = { hidden = [[8, 8], [16, 16]], lr = [0.001, 0.03, 0.1] }"
    analysis = analyze(run_plan(study, executor=FakeExecutor(status=status)))
    (chart,) = analysis.charts
    marks = [(marker.kind, marker.color, marker.x) for marker in chart.markers]
    assert marks == [("best", 0, 0.03), ("diverged", 1, 0.03), ("best", 1, 0.1)]
    assert chart.series[1].y[1] is None
    assert "0.1 at hidden=16,16 (an end of the range tried)" in analysis.findings[0].text
    assert analysis.complete


def test_a_cohort_at_another_rate_is_drawn_with_the_main_arms():
    same_rate = STUDY.replace("arms.dense = {}", "arms.dense.lr = 0.03")
    chart, *others = analyze(run_plan(same_rate + "cohorts.fast.base.lr = 1")).charts
    assert [(series.name, series.line) for series in chart.series] == [
        ("dense, lr 0.03", "solid"),
        ("dropped, lr 0.03", "solid"),
        ("dropped, lr 1", "dashed"),
    ]
    assert "curve-loss" not in [each.id for each in others]
    longer = analyze(run_plan(STUDY + "cohorts.long.base.epochs = 4"))
    assert "rates-loss" not in [each.id for each in longer.charts]


def test_a_tuned_rate_at_an_end_of_its_grid_is_pointed_out():
    tuning = "tuning.lr = { dense = [0.1, 1], dropped = [0.01, 0.03, 1] }"
    (note,) = analyze(run_plan(STUDY + tuning)).notes
    assert note.startswith("Tuning chose 0.1 for dense, an end of the rates tried")
