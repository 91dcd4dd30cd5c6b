"""What the GPU engines ask of a device, and how they keep within its limits."""

import pytest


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
