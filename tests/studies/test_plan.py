import re
import shutil
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthlab import LabError, Study
from depthlab.paths import CHECKOUT, DATASETS
from depthlab.studies.command import load_plan
from depthlab.studies.plan import plan_study
from depthlab.studies.study import builtin_studies, check_study
from studies.fakes import STUDY, TUNED, invoke, plan_of


@pytest.mark.parametrize("name", ["stochastic-depth", "stochastic-depth-quick"])
def test_stochastic_depth_has_the_protocols_runs(name):
    plan = load_plan(name)
    assert Counter((run.stage, run.cohort) for run in plan.runs) == {
        ("pilot", "pilot"): 6,
        ("tuning", "main"): 15,
        ("confirmation", "main"): 15,
        ("confirmation", "fidelity"): 9,
    }
    assert all((run.spec.test_size == 0) == (run.stage != "confirmation") for run in plan.runs)
    assert [run.spec.lr for run in plan.stage("pilot")] == [0.03] * 3 + [0.001] * 3
    fidelity = [run.spec for run in plan.runs if run.cohort == "fidelity"]
    assert {(s.raw_pixels, s.head_relu, s.lr, s.shrinkage) for s in fidelity} == {
        (True, True, 0.001, 2e-5)
    }


def test_the_full_study_has_the_published_size():
    spec = load_plan("stochastic-depth").stage("confirmation")[0].spec
    assert (spec.preset, spec.epochs, spec.steps_per_epoch) == ("full", 100, 781)


def test_all_subsets_holds_each_mask_once_for_each_seed():
    plan = load_plan("all-subsets")
    assert len({(run.spec.drop, run.spec.seed) for run in plan.runs}) == len(plan.runs) == 48


@pytest.mark.parametrize("name", sorted(builtin_studies().keys() - {"lazy-rich-cifar10"}))
def test_every_builtin_study_fits_its_dataset(name):
    assert load_plan(name).title in invoke("studies").stdout


def test_a_printed_builtin_study_is_a_study_file():
    plan = plan_of(invoke("studies", "lazy-rich-cifar10").stdout)
    assert {run.spec.architecture for run in plan.runs} == {"cnn"}


def test_grids_cross_and_an_arm_replaces_the_base_network():
    plan = plan_of("""
        seeds = [1]
        base.preset = "tiny"
        grid.hidden = [[8, 8], [16, 16]]
        arms.a.grid.lr = [0.1, 1]
        arms.b.lr = 3
    """)
    assert [(run.arm, run.spec.hidden[0], run.spec.lr) for run in plan.runs] == [
        ("a hidden=8,8 lr=0.1", 8, 0.1),
        ("a hidden=8,8 lr=1", 8, 1),
        ("a hidden=16,16 lr=0.1", 16, 0.1),
        ("a hidden=16,16 lr=1", 16, 1),
        ("b hidden=8,8", 8, 3),
        ("b hidden=16,16", 16, 3),
    ]


def test_an_arm_with_its_own_rate_is_not_tuned():
    plan = plan_of(TUNED + "arms.fixed.lr = 0.5")
    assert {run.arm for run in plan.stage("tuning")} == {"dense", "dropped"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = [1]", "seed: unknown field"),
        ("seeds = [1, 1]", "seeds: 1 is given twice"),
        ("# nothing", "empty"),
        ("seeds = []", "seeds: expected"),
        ("control = 'x'\narms.a = {}", "control: x is not among the arms: a"),
        ("arms.a.learning_rate = 1", "arms.a: learning_rate: unknown field"),
        ("arms.a.drop = [1, 0, 0, 0]", "arms.a: drop"),
        ("arms.a.seed = 4", "arms.a: seed"),
        ("base.seed = -1", "seed"),
        ("base.seed = 1\nseeds = [2]", "base.seed"),
        ("base.epochs = 1979-05-27", "epochs"),
        ("base.lr = nan", "lr"),
        ("grid.lr = 0.1", "grid.lr: expected a list"),
        ("grid.lr = [1, 1]", "given twice"),
        ("grid.lr = [1]\narms.a.lr = 2", "both by the arm and by the grid"),
        ("tuning.lr.b = [1]\narms.a = {}", "tuning.lr.b"),
        ("cohorts.main = {}", "cohorts.main"),
        ("cohorts.x.arms.a.lr = 0", "cohorts.x.arms.a: lr"),
        ('arms."a\\u001b[2J" = {}', "one line"),
        ("[arms.a", "not valid TOML"),
        ("# pasted\nseeds =\xa0[1]", r"(at line 2, column 8): 'seeds =\xa0[1]'"),
        (f"grid = {{ lr = {[*range(1, 999)]}, epochs = {[*range(1, 999)]} }}", "at most 20,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_study_is_refused_by_name(text, message):
    with pytest.raises(LabError, match=re.escape(message)):
        plan_of(text)


def test_a_file_saved_on_windows_gives_the_same_plan(tmp_path):
    path = tmp_path / "study.toml"
    path.write_bytes(STUDY.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_plan(path).runs == plan_of(STUDY).runs
    assert plan_of(STUDY.replace("\n", "\r")).runs == plan_of(STUDY).runs
    path.write_bytes(STUDY.encode("utf-16"))
    with pytest.raises(LabError, match="UTF-8"):
        load_plan(path)


def test_a_dataset_path_starts_at_the_study_file(tmp_path):
    archive = shutil.make_archive(tmp_path / "mine", "zip", DATASETS / "fashion-mnist")
    (tmp_path / "study.toml").write_text("base.dataset = 'mine.zip'")
    assert load_plan(tmp_path / "study.toml").runs[0].spec.dataset == archive


def test_every_run_is_checked_against_its_dataset(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY + "cohorts.last.base.train_size = 55000")
    with pytest.raises(LabError, match=r"arm dense \(last\): train_size"):
        load_plan(tmp_path / "study.toml")


names = st.text("aA-_./\\ é=:", min_size=1, max_size=4).filter(str.strip)


@given(st.lists(names, min_size=1, max_size=6, unique=True), names)
def test_run_names_are_distinct_and_safe_as_file_names(arms, cohort):
    study = check_study({"arms": {arm: {} for arm in arms}, "cohorts": {cohort: {}}, "seeds": [1]})
    found = [run.name for run in plan_study(study).runs]
    assert len(set(found)) == 2 * len(arms)
    assert all(re.fullmatch(r"[a-z0-9_][a-z0-9_-]*", name) for name in found)


keys = st.sampled_from(["lr", "grid", "seed", "hidden", "base", "arms", "epochs", "a"])
values = st.recursive(
    st.integers(-1, 3) | st.floats() | st.booleans() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
)


@given(st.dictionaries(st.sampled_from(Study.__struct_fields__), values, max_size=2))
def test_any_values_give_a_plan_or_a_message(fields):
    with suppress(LabError):
        assert plan_study(Study(**fields)).runs


def test_the_examples_in_the_manual_are_studies():
    manual = (CHECKOUT / "docs" / "studies.md").read_text("utf-8")
    examples = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert [len(plan_of(example).runs) for example in examples] == [6, 40, 20]
