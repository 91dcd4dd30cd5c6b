import json

import pytest
import torch

from depthlab import LabError, parse_spec
from depthlab.experiments.coordinate_check import activation_changes, coordinate_check, fixed_batch
from reference.model import Network
from studies.fakes import invoke


def test_the_slopes_are_those_of_theory():
    result = json.loads(invoke("coordinate-check", "--json").stdout)
    slopes = {(fit["regime"], fit["layer"]): fit["slope"] for fit in result["fits"]}
    theory = {("lazy", 1): -0.5, ("lazy", 2): -0.5, ("rich", 1): 0, ("rich", 2): 0}
    assert slopes == pytest.approx(theory, abs=0.1)


@pytest.mark.parametrize("parameterization", ["ntp", "ntp-lr", "mup", "mup-lr", "mfp"])
def test_the_changes_are_those_of_the_reference(parameterization):
    fields = {"residual": False, "loss": "squared-error", "lr": 0.5, "momentum": 0}
    spec = parse_spec(fields, hidden=(48, 48), parameterization=parameterization)
    network, seen = Network(spec, 32, 10), []
    for layer in network.layers[1:]:
        layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].detach()))
    inputs, labels = map(torch.from_numpy, fixed_batch())
    frozen = network.logits(inputs, [1.0]).detach()
    for _ in range(3):
        network.optimizer.zero_grad()
        network.loss(network.logits(inputs, [1.0]) - frozen, labels).backward()
        network.optimizer.step()
    network.logits(inputs, [1.0])
    expected = [(seen[i - 2] - seen[i]).square().mean().sqrt().item() for i in (0, 1)]
    assert activation_changes(spec, 3) == pytest.approx(expected, rel=1e-4)


def test_slopes_that_miss_the_theory_are_called_so():
    result = coordinate_check(widths=[2, 3], seeds=2)
    assert any("not within" in finding.text for finding in result.findings)


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"widths": [8, 8]}, "widths"), ({"seeds": 0}, "seeds"), ({"lr": 1e30, "steps": 50}, "lr")],
)
def test_bad_settings_are_refused(fields, message):
    with pytest.raises(LabError, match=message):
        coordinate_check(**{"widths": [8, 16], "seeds": 2} | fields)
