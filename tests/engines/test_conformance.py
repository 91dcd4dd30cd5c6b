"""The one suite that every engine passes. An engine that cannot start fails it."""

import json
from typing import get_args

import pytest

from depthlab.oracle import VALUE_TOLERANCE
from depthlab.spec import Parameterization

OPTIONS = {"drop": [0.3, 0.6, 0.4], "unit_dropout": 0.2, "shrinkage": 0.001}
# The page refuses every other architecture, and the rest never reach an engine.
UNSEEN_BY_ENGINES = {
    *("architecture", "dataset", "train_size", "validation_size", "test_size"),
    *("epochs", "drop_last", "evaluate_every", "sampler", "seed"),
}
# For what the host does, which is the same under both tilings.
per_backend = pytest.mark.parametrize("rig", ["cpu", "webgpu", "webgl"], indirect=True)


@pytest.fixture(scope="module")
def check_cases(harness, oracle_cases):
    # As files, because Playwright takes seconds to pass so much text.
    for name, text in oracle_cases.items():
        (harness / f"{name}.json").write_text(text)

    def check(rig, names):
        script = "return parity(backend, [await (await fetch(given)).json()])"
        for name in names:
            [report] = rig.do(script, f"{name}.json")
            assert report["tensors"] > 0
            assert report["failures"] == [], name

    return check


def test_every_case_matches_the_reference(rig, check_cases, oracle_cases):
    # SwiftShader crawls through this tiling's barriers. Its one large case is in test_wgpu.py.
    elsewhere = "small-mnist" if rig.name == "webgpu-gpu-tiling" else None
    check_cases(rig, [name for name in oracle_cases if name != elsewhere])


def test_the_cases_vary_every_option_that_an_engine_sees(oracle_cases):
    specs = [json.loads(text)["spec"] for text in oracle_cases.values()]
    varied = {name for name in specs[0] if any(spec[name] != specs[0][name] for spec in specs)}
    assert set(specs[0]) - varied <= UNSEEN_BY_ENGINES
    assert {spec["parameterization"] for spec in specs} == set(get_args(Parameterization))


@per_backend
def test_shapes_a_b_a_in_one_worker(rig, check_cases):
    check_cases(rig, ["awkward", "plain-widening", "awkward"])


@per_backend
def test_many_steps_in_one_call_equal_single_steps(rig):
    # More steps than one submission holds, and a short last batch.
    together, apart = rig.do(
        """
        const posed = problem({ ...given, hidden: [9, 7, 7, 3], train_size: 263, batch_size: 2 });
        const { examples, steps } = posed;
        const count = steps.dropoutSeeds.length;
        const inCallsOf = (size) => using(backend, posed, async (model) => {
          const losses = [];
          for (let i = 0; i < count; i += size) {
            losses.push(...await model.train(examples, sliceSteps(steps, i, i + size, 2)));
          }
          return [losses, [...await model.weights()], [...await model.momentum()]];
        });
        return [await inCallsOf(count), await inCallsOf(1)];
        """,
        OPTIONS,
    )
    assert len(set(together[0])) > 100
    assert together == apart


@per_backend
def test_restore_brings_back_the_last_saved_weights(rig):
    saved, moved, restored, again = rig.do(
        """
        const posed = problem(given);
        return using(backend, posed, async (model) => {
          const seen = [];
          const look = async () => seen.push([...await model.weights()]);
          const train = () => model.train(posed.examples, posed.steps);
          await model.save();
          await train(); await model.save(); await look();
          await train(); await look();
          await model.restore(); await look();
          await train(); await model.restore(); await look();
          return seen;
        });
        """,
        OPTIONS,
    )
    assert moved != saved
    assert restored == again == saved


def test_logits_do_not_depend_on_the_range(rig):
    assert rig.do(
        """
        const posed = problem({ train_size: 1300 });
        return using(backend, posed, async (model) => {
          const logits = (start, end) => model.logits(posed.examples, start, end, posed.dense);
          const all = await logits(0, 1300);
          const parts = [await logits(3, 4), await logits(509, 1299)];
          return [distance(parts[0], all.slice(15, 20)), distance(parts[1], all.slice(2545, 6495))];
        });
        """
    ) == [0, 0]


@pytest.mark.parametrize(
    ("fields", "inputs", "classes"),
    [
        ({"batch_size": 1024, "train_size": 1027, **OPTIONS}, 21, 5),
        ({"hidden": [2050, 70], "batch_size": 3, "train_size": 5}, 131, 1000),
        ({"hidden": [9, 8191], "residual": False, "batch_size": 3, "train_size": 5}, 16_381, 3),
        (
            {"hidden": [5] * 9, "drop": [0.95] * 8, "unit_dropout": 0.02, "loss": "squared-error"},
            3,
            2,
        ),
    ],
    ids=["batch-1024", "wide", "longest-rows", "all-dropped"],
)
@pytest.mark.parametrize("name", ["webgpu", "webgpu-gpu-tiling", "webgl"])
def test_extremes_agree_with_the_cpu(rigs, name, fields, inputs, classes):
    distances = rigs(name).do(
        """
        const posed = problem(...given);
        const outcome = (name) => using(name, posed, async (model) =>
          [await model.train(posed.examples, posed.steps), await model.momentum()]);
        const [ours, theirs] = [await outcome(backend), await outcome("cpu")];
        return ours.map((values, i) => distance(values, theirs[i]));
        """,
        [fields, inputs, classes],
    )
    assert all(distance <= VALUE_TOLERANCE for distance in distances)


@pytest.mark.parametrize("value", ["NaN", "-Infinity"])
def test_a_weight_that_is_not_finite_ends_the_run_as_diverged(rig, value):
    # The stem's first weight meets only zeros, and a ReLU turns a bias of -Infinity into zero.
    records = rig.do(
        """
        const posed = problem({ epochs: 2 });
        const { layers: [, first, second], parameters } = posed.network;
        const records = [];
        for (const index of [0, first.offset - 1, second.offset + 5, parameters - 1]) {
          records.push(await poisonedRun(backend, posed, index, Number(given)));
        }
        return [await poisonedRun(backend, posed, 0, 0.5), ...records];
        """,
        value,
    )
    assert [record["status"] for record in records] == ["completed"] + ["diverged"] * 4
    assert all(record["test"] is None for record in records[1:])


def test_a_huge_rate_ends_the_run_as_diverged(rig):
    record = rig.do("return poisonedRun(backend, problem({ lr: 1e30, epochs: 2 }), 0, 0.5)")
    assert record["status"] == "diverged"
    assert "not finite" in record["reason"]
    assert record["test"] is None


@per_backend
def test_fifty_cycles_leave_nothing_on_the_device(rig):
    before, during, after, sizes = rig.do(
        """
        const posed = problem({ ...given, train_size: 7 });
        const cycle = () => using(backend, posed, async (model) => {
          await model.train(posed.examples, posed.steps);
          await model.save();
          await model.logits(posed.examples, 0, 7, posed.dense);
          await model.finite();
          return [spy.live.size, model.bytes];
        });
        const [during] = await cycle();
        const [before, sizes] = [spy.live.size, new Set()];
        for (let i = 0; i < 50; i++) sizes.add((await cycle())[1]);
        return [before, during, spy.live.size, sizes.size];
        """,
        OPTIONS,
    )
    assert before == after == 0
    assert (during > 0) == (rig.backend != "cpu")
    assert sizes == 1
