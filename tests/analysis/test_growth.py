"""The work of an analysis grows in step with its runs. It is counted in lines run, not timed."""

import sys

import pytest

from depthlab import analyze
from depthlab.analysis.study import results_from
from studies.fakes import run_plan

TWO_ARMS = "arms.a = {}\narms.b.drop = [0.5, 0, 0, 0]\n"
STUDIES = {
    "seeds": lambda n: f"seeds = {[*range(n)]}\n{TWO_ARMS}",
    "arms": lambda n: "".join(f"arms.a{i}.drop = [{i / n / 2}, 0, 0, 0]\n" for i in range(2 * n)),
    "grid": lambda n: f"control = 'a'\ngrid.lr = {[*range(1, n + 1)]}\n{TWO_ARMS}",
    "cohorts": lambda n: TWO_ARMS + "".join(f"cohorts.c{i}.base.lr = {i + 1}\n" for i in range(n)),
}


def lines_run(action):
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(earlier)
    return count


@pytest.mark.parametrize("many", STUDIES)
def test_ten_times_the_runs_take_ten_times_the_work(many):
    def work(pairs):
        seed = "" if many == "seeds" else "seed = 1,"
        results = run_plan(
            f"base = {{ {seed} epochs = 1, test_size = 10 }}\n{STUDIES[many](pairs)}"
        )
        records = list(results.records.values())
        as_study = lines_run(lambda: analyze(results_from(results.plan, records)))
        return as_study, lines_run(lambda: analyze(records))

    for few, thousand in zip(work(50), work(500), strict=True):
        assert thousand < 11.5 * few
