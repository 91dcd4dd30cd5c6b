import json
import statistics
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthlab import LabError
from depthlab.analysis.report import html
from depthlab.experiments import finite_sum_simulation
from depthlab.experiments.finite_sum import exact
from depthlab.experiments.finite_sum_simulation import draw_signs, last_iterates, simulate
from depthlab.experiments.finite_sum_theory import (
    SAMPLERS,
    Descent,
    expected_loss,
    power_moments,
    tuned_descent,
)
from studies.fakes import invoke


def descend(run, signs):
    """SGD step by step, straight from the functions' gradients. Returns x2 and F."""
    x1, x2 = -0.5, -0.5 / run.condition
    for s in signs:
        curved = run.construction == "A" or s > 0
        x1, x2 = x1 - run.step * x1, x2 - run.step * (curved * run.condition * x2 + s / 2)
    return x2, x1**2 / 2 + run.condition * x2**2 / (2 if run.construction == "A" else 4)


@pytest.mark.parametrize(
    ("run", "expected", "precision"),
    [
        (
            Descent("A", 4, 4, 2, 0.1),
            [3.098186433699e-2, 2.617026138480e-2, 2.556112064880e-2],
            1e-11,
        ),
        (
            Descent("B", 4, 4, 2, 0.1),
            [2.878958122424e-2, 2.527493742731e-2, 2.496133742731e-2],
            1e-11,
        ),
        (tuned_descent("A", 500, 200, 200), [7.279398e-6, 6.041608e-6, 6.041503e-6], 2e-7),
        (tuned_descent("B", 500, 200, 2000), [8.646641e-7, 9.931739e-8, 3.335588e-8], 2e-7),
    ],
)
def test_known_values(run, expected, precision):
    losses = [expected_loss(run, sampler) for sampler in SAMPLERS]
    assert losses == pytest.approx(expected, rel=precision, abs=0)


@pytest.mark.parametrize("construction", "AB")
@pytest.mark.parametrize("step", [0, 1e-9, 0.1, 0.25, 0.4, 0.5])  # rho = 1, 0 and -1 among them
def test_the_expectation_is_the_mean_over_every_order(construction, step):
    run, shuffles = Descent(construction, 4, 4, 2, step), set(permutations([1, 1, -1, -1]))
    orders = {
        "replacement": product([1, -1], repeat=8),
        "shuffle-once": (each * 2 for each in shuffles),
        "reshuffle": (a + b for a, b in product(shuffles, repeat=2)),
    }
    for sampler, signs in orders.items():
        mean = statistics.fmean(descend(run, each)[1] for each in signs)
        assert expected_loss(run, sampler) == pytest.approx(mean, rel=1e-12, abs=0)


@given(st.floats(-1, 0.999999), st.integers(1, 600))
def test_moments_by_doubling(rho, count):
    powers = [rho**i for i in range(count)]
    expected = statistics.fmean(powers), statistics.pvariance(powers)
    assert power_moments(rho, count) == pytest.approx(expected, rel=1e-8, abs=1e-14)


def test_when_shuffling_becomes_twice_as_good():
    curves = exact().curves
    assert [curve.twice_as_good_from for curve in curves] == [None, 717, 669, None, 335, 313]
    assert (curves[0].epochs[0], curves[0].epochs[-1]) == (40, 2000)
    assert {curve.twice_as_good_from for curve in exact(max_epochs=300).curves} == {None}


@pytest.mark.parametrize("construction", "AB")
@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize(("condition", "cut_short"), [(2, False), (60, True), (450, True)])
def test_the_simulation_equals_taking_every_step(
    monkeypatch, construction, sampler, condition, cut_short
):
    monkeypatch.setattr(finite_sum_simulation, "BLOCK_SIZE", 200)
    run = tuned_descent(construction, 20, condition, 100)
    blocks = list(draw_signs(run, sampler, 3, np.random.default_rng(1)))
    *pauses, x2 = last_iterates(run, blocks)
    signs = np.where(np.hstack(blocks), 1, -1)[:, ::-1]
    assert x2 == pytest.approx([descend(run, row.tolist())[0] for row in signs], rel=1e-10)
    assert (len(pauses) < len(blocks)) == cut_short


def test_simulated_means_lie_on_the_exact_curves():
    arguments = ["--n", 20, "--condition", 10, "--points", 6, "--repetitions", 2000, "--json"]
    curves = json.loads(invoke("finite-sum", *arguments).stdout)["curves"]
    scores = [(p["mean"] - p["exact"]) / p["error"] for curve in curves for p in curve["simulated"]]
    assert len(scores) == 36
    assert max(map(abs, scores)) < 4
    assert 0.5 < statistics.stdev(scores) < 1.5


def test_the_simulation_fills_in(monkeypatch):
    monkeypatch.setattr(finite_sum_simulation, "SECONDS_BETWEEN_RESULTS", -1)
    results = list(simulate(n=10, condition=3, points=2, repetitions=5))
    progress = [result.progress for result in results]
    counts = [sum(len(curve.simulated) for curve in result.curves) for result in results]
    assert progress == sorted(progress)
    assert (progress[0], progress[-1]) == (0, 1)
    assert set(counts) == set(range(13))


def test_unstable_runs_are_explained_and_not_plotted():
    result = exact(n=4)
    first = result.curves[0].epochs[0]
    assert tuned_descent("A", 4, 200, first).is_stable
    assert not tuned_descent("A", 4, 200, first - 1).is_stable
    assert f"fewer than {first} epochs" in result.findings[0].text
    *_, nothing = simulate(n=4, max_epochs=50)
    assert not nothing.charts
    assert "unstable" in html(nothing)


@pytest.mark.parametrize("fields", [{"n": 5}, {"condition": 0}, {"min_epochs": 9, "max_epochs": 3}])
def test_bad_settings_are_refused(fields):
    with pytest.raises(LabError, match=next(iter(fields))):
        exact(**fields)
