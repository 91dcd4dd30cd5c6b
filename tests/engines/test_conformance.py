"""The one suite that every engine passes. An engine that cannot start fails it."""

import pytest

from depthlab.oracle import VALUE_TOLERANCE
from depthlab.spec import parse_spec

OPTIONS = {"drop": [0.3, 0.6, 0.4], "unit_dropout": 0.2, "shrinkage": 0.001}
ONE_EPOCH = {"epochs": 1, "test_size": 0, "drop": [0.1, 0.25, 0.4, 0.7]}


def check_cases(rig, cases):
    script = "([backend, text]) => depthlab.parity(backend, [JSON.parse(text)])"
    for text in cases:
        [report] = rig.lab.evaluate(script, [rig.backend, text])
        assert report["tensors"] > 0
        assert report["failures"] == [], report["name"]


def test_every_case_matches_the_reference(rig, oracle_cases):
    check_cases(rig, oracle_cases.values())


def test_shapes_a_b_a_in_one_worker(rig, oracle_cases):
    check_cases(rig, [oracle_cases[name] for name in ("awkward", "plain-widening", "awkward")])


@pytest.fixture(scope="module")
def reference_epoch():
    from reference.run import epoch_losses

    return next(epoch_losses(parse_spec(ONE_EPOCH)))


def test_one_real_epoch(rig, reference_epoch):
    record = rig.run(**ONE_EPOCH)
    assert (record["status"], record["backend"]) == ("completed", rig.backend)
    [checkpoint] = record["history"]
    losses = checkpoint["train_loss"], checkpoint["validation"]["loss"]
    assert losses == pytest.approx(reference_epoch, abs=1e-3)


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
        (
            {"hidden": [5] * 9, "drop": [0.95] * 8, "unit_dropout": 0.02, "loss": "squared-error"},
            3,
            2,
        ),
    ],
    ids=["batch-1024", "wide", "all-dropped"],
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
    record = rig.run(hidden=[16, 16], lr=1e30, train_size=300, validation_size=100, epochs=2)
    assert record["status"] == "diverged"
    assert "not finite" in record["reason"]
    assert record["test"] is None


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


@pytest.mark.parametrize("name", ["webgpu", "webgl"])
class TestOnTheDevice:
    def test_nothing_is_allocated_or_read_back_per_step(self, rigs, name):
        short, long = rigs(name).do(
            """
            const posed = problem({ hidden: [9, 8, 7, 6, 5], train_size: 7 * 40 });
            return using(backend, posed, async (model) => {
              const cost = async (steps) => {
                const before = { ...spy.counts };
                await model.train(posed.examples, sliceSteps(posed.steps, 0, steps, 7));
                return Object.fromEntries(
                  Object.entries(spy.counts).map(([name, n]) => [name, n - before[name]]));
              };
              await cost(4);
              return [await cost(2), await cost(40)];
            });
            """
        )
        assert long["allocations"] == short["allocations"] <= 1
        assert long["reads"] == 1
        if name == "webgpu":
            assert (long["dispatches"], long["submissions"]) == (40 * 18, 1)

    def test_an_allocation_that_fails_is_reported_and_leaks_nothing(self, rigs, name):
        outcomes = rigs(name).do(
            """
            const posed = problem({});
            const attempt = () => using(backend, posed, async (model) => {
              await model.train(posed.examples, posed.steps);
              return `${await model.logits(posed.examples, 0, 2, posed.dense)}`;
            }).catch((error) => `refused: ${error.message}`);
            const start = spy.counts.allocations;
            const outcomes = [[await attempt(), spy.live.size]];
            const needed = spy.counts.allocations - start;
            for (const nth of [1, needed >> 1, needed - 2, needed - 1, needed, -1]) {
              spy.failAllocation = spy.counts.allocations + nth;
              outcomes.push([await attempt(), spy.live.size]);
            }
            return outcomes;
            """
        )
        first, *failed, last = outcomes
        assert not first[0].startswith("refused")
        assert last == first
        assert all(text.startswith("refused: Web") and live == 0 for text, live in failed), failed

    def test_a_layer_past_the_limits_is_refused_before_training(self, rigs, name):
        reason, allocations = rigs(name).do(
            """
            const { network } = problem({});
            Object.assign(network.layers[0], { inputs: 70000, outputs: 512 });
            const [engine, before] = [await loadEngine(backend), spy.counts.allocations];
            const reason = await engine.create(network).catch((error) => error.message);
            return [reason, spy.counts.allocations - before];
            """
        )
        assert "a layer of 70000 by 512" in reason
        assert allocations == 0

    def test_examples_past_the_binding_limit_are_sent_in_parts(self, rigs, name):
        # 50,000 colour images of 32 x 32 are 146 MiB. Only the last few are not blank.
        distances = rigs(name).do(
            """
            const posed = problem({ hidden: [8], train_size: 20 }, 3071);
            const skipped = 49980;
            const large = { features: new Uint8Array(5e4 * 3071), labels: new Uint16Array(5e4) };
            large.features.set(posed.examples.features, skipped * 3071);
            large.labels.set(posed.examples.labels, skipped);
            const outcome = (examples, first) => using(backend, posed, async (model) => {
              const order = posed.steps.order.map((example) => example + first);
              const losses = await model.train(examples, { ...posed.steps, order });
              return [losses, await model.logits(examples, first, first + 20, posed.dense)];
            });
            const ours = await outcome(large, skipped);
            const expected = await outcome(posed.examples, 0);
            return ours.map((values, i) => distance(values, expected[i]));
            """
        )
        assert distances == [0, 0]


def test_a_dropped_branch_is_not_dispatched(rigs):
    assert rigs("webgpu").do(
        """
        const posed = problem({ hidden: [9, 8, 7, 6, 5], train_size: 7 });
        return using(backend, posed, async (model) => {
          const counts = [];
          for (const gains of [[1, 1, 1, 1], [1, 0, 1, 1], [0, 0, 0, 0]]) {
            const before = spy.counts.dispatches;
            await model.train(posed.examples, { ...posed.steps, gains: Float32Array.from(gains) });
            counts.push(spy.counts.dispatches - before);
          }
          return counts;
        });
        """
    ) == [18, 15, 6]


def test_a_grid_past_the_limit_is_refused_before_training(rigs):
    reason = rigs("webgpu").do(
        """
        const { network } = problem({ hidden: [4], batch_size: 1 });
        network.layers[0].inputs = 5e6;
        return (await loadEngine(backend)).create(network).catch((error) => error.message);
        """
    )
    assert "more than 65535 workgroups" in reason


def test_a_short_last_range_does_not_shrink_the_slices(rigs):
    # On a made-up clock: each slice costs a 100 ms read-back, and each step 1 ms.
    epochs = rigs("cpu").do(
        """
        let clock = 0;
        performance.now = () => clock;
        const [pacer, epochs] = [new Pacer(500), []];
        for (const count of [1000, 1, 300]) {
          const sizes = [];
          await pacer.run(count, async (start, end) => {
            clock += 100 + end - start;
            sizes.push(end - start);
          });
          epochs.push(sizes);
        }
        delete performance.now;
        return epochs;
        """
    )
    assert len(epochs[0]) <= 8
    assert max(epochs[0]) <= 400
    assert epochs[2] == [300]
