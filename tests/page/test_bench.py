"""The page's benchmark runs, and its soak can tell a leak."""

import re

from depthlab.bench.soak import is_flat
from studies.fakes import invoke


def test_the_benchmark_times_a_scene_against_its_target():
    output = invoke("bench", "page", "--only", "first-result", "--rounds", 1).stdout
    assert re.search(r"test result +\d+\.\d+ .* target 3: (met|MISSED)", output)


def test_a_rising_floor_is_a_leak_but_warming_up_and_garbage_are_not():
    garbage = [60 * (cycle % 5) for cycle in range(100)]
    assert is_flat([min(500, 300 + 20 * cycle) + each for cycle, each in enumerate(garbage)])
    assert not is_flat([500 + 2 * cycle + each for cycle, each in enumerate(garbage)])
