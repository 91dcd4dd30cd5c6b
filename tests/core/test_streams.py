import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthlab import network, parse_spec, streams

seeds = st.integers(0, 2**32 - 1)


def mulberry32(state):
    while True:
        state = (state + 0x6D2B79F5) % 2**32
        t = (state ^ state >> 15) * (state | 1) % 2**32
        t ^= (t + (t ^ t >> 7) * (t | 61)) % 2**32
        yield t ^ t >> 14


def test_protocol_values():
    spec = parse_spec()
    weights = streams.initial_weights(spec, network.layers(spec, 784, 10))
    assert streams.outputs(201, 0, 3).tolist() == [1884507488, 1856675201, 1616739982]
    assert streams.epoch_order(spec, 0)[:5].tolist() == [2674, 2105, 2910, 3389, 1214]
    assert streams.uniforms(201 + streams.GATE_OFFSET, 0, 4) == pytest.approx(
        [0.89624416, 0.67073738, 0.46316534, 0.02876142], abs=1e-8
    )
    assert hashlib.sha256(weights).hexdigest() == (
        "e5a01569dcfed3bf580f4b53c466f42dae85104b365fd3650d0c7a8d0a5684fc"
    )


@given(seeds, st.integers(0, 200), st.integers(0, 20))
def test_any_stretch_equals_the_sequential_generator(seed, start, count):
    generator = mulberry32(seed)
    expected = [next(generator) for _ in range(start + count)][start:]
    assert streams.outputs(seed, start, count).tolist() == expected


@given(seeds, st.integers(1, 50))
def test_shuffles_continue_one_stream_across_epochs(seed, n):
    spec, generator = parse_spec(seed=seed, train_size=n), mulberry32(seed + 100_000)
    for epoch in range(3):
        order = list(range(n))
        for i in range(n - 1, 0, -1):
            j = next(generator) * (i + 1) >> 32
            order[i], order[j] = order[j], order[i]
        assert streams.epoch_order(spec, epoch).tolist() == order


def test_samplers():
    first = streams.epoch_order(parse_spec(), 0)
    assert np.array_equal(streams.epoch_order(parse_spec(sampler="shuffle-once"), 3), first)
    drawn = streams.epoch_order(parse_spec(sampler="replacement"), 3)
    assert len(drawn) == 4000
    assert len(set(drawn)) / 4000 == pytest.approx(1 - 1 / np.e, abs=0.02)


def test_gates_follow_each_branch_and_the_schedule():
    spec = parse_spec(drop=[0, 0.2, 0.4, 0.8], drop_schedule="decreasing", epochs=3, batch_size=1)
    for epoch, share in enumerate([1, 0.5, 0]):
        dropped = 1 - streams.epoch_gates(spec, epoch).mean(axis=0)
        assert dropped == pytest.approx(np.array(spec.drop) * share, abs=0.025)


def test_normal_draws():
    draws = streams.normals(7, 200_001)
    moments = [draws.mean(), draws.var(), (draws**4).mean() / 3, (draws[1:] * draws[:-1]).mean()]
    assert moments == pytest.approx([0, 1, 1, 0], abs=0.02)


@pytest.mark.parametrize(
    ("preset", "count"),
    {"tiny": 124090, "small": 294250, "equal": 167818, "wide": 772810, "full": 11972510}.items(),
)
def test_parameter_counts(preset, count):
    assert sum(n.parameters for n in network.layers(parse_spec(preset=preset), 784, 10)) == count


def test_rich_scales_and_rates():
    spec = parse_spec(hidden=[512, 512], residual=False, parameterization="mup-lr")
    layers = network.layers(spec, 784, 10)
    assert [n.scale for n in layers] == pytest.approx([0.035714, 0.044194, 0.001953], abs=1e-6)
    assert [n.rate for n in layers] == pytest.approx([0.653061, 1, 0.001953], abs=1e-6)
