import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from depthlab.analysis.model import Interval
from depthlab.analysis.stats import interval, spread, t_critical
from depthlab.analysis.wording import verdict


@pytest.mark.parametrize("freedom", [*range(1, 12), 29, 30, 199, 1000, 9999])
def test_the_t_quantile_is_scipys(freedom):
    assert t_critical(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-9)


@given(st.lists(st.integers(-10_000, 10_000), min_size=2, max_size=30).filter(np.ptp))
def test_intervals_are_scipys(values):
    ours, theirs = interval(values), stats.ttest_1samp(values, 0).confidence_interval()
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=1e-5)
    assert spread(values).sd == pytest.approx(np.std(values, ddof=1))


def test_one_seed_gives_no_interval():
    assert interval([2.0]) == Interval(2.0, None, None, 1)
    assert verdict(interval([2.0])) == "one-seed"


def test_an_interval_that_touches_zero_shows_no_difference():
    assert verdict(interval([0, 0, 0])) == verdict(Interval(1, 0, 2, 3)) == "not-shown"
    assert verdict(Interval(1, 0.5, 1.5, 3)) == "better"
    assert verdict(Interval(1, 0.5, 1.5, 3), higher_is_better=False) == "worse"
