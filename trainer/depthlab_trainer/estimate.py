"""How long a run would take, from a brief timing on made-up data."""

import math
import time

import msgspec

from depthlab.data.manifest import Manifest, fit_spec
from depthlab.spec import Spec
from depthlab.weights import ModelData, named_layers
from depthlab_trainer import evaluate
from depthlab_trainer.device import Device, choose_device, configured
from depthlab_trainer.examples import Tensors
from depthlab_trainer.memory import check_fits
from depthlab_trainer.options import Options
from depthlab_trainer.steps.paths import make_step
from depthlab_trainer.steps.qualify import choose_path
from depthlab_trainer.steps.trial import start_epoch, trial_spec, trial_state, typical_seconds

# Drawing the initial weights and shuffling are NumPy and Python on the host, whatever the device.
SECONDS_PER_PARAMETER, SECONDS_PER_SHUFFLED_EXAMPLE = 2e-8, 2e-7

_timings: dict[tuple[object, ...], tuple[float, float, int]] = {}


def estimate_seconds(spec: Spec, manifest: Manifest, options: Options) -> float:
    spec, data, device = fit_spec(spec, manifest), ModelData.of(manifest), choose_device(options)
    check_fits(spec, data, device)
    key = (trial_spec(spec), msgspec.json.encode(data), device, options.path)
    if key not in _timings:
        with configured(device):
            _timings[key] = _time(spec, data, device, options)
    step, example, parameters = _timings[key]
    checkpoints = sum(map(spec.is_checkpoint, range(1, spec.epochs + 1)))
    probe = min(spec.train_size, evaluate.PROBE_EXAMPLES)
    endpoints = 2 * (spec.test_size + (spec.train_size if spec.train_size > probe else 0))
    return (
        step * spec.epochs * spec.steps_per_epoch * _kept_share(spec, data)
        + example * (checkpoints * (spec.validation_size + probe) + endpoints)
        + SECONDS_PER_PARAMETER * parameters
        + SECONDS_PER_SHUFFLED_EXAMPLE * spec.epochs * spec.train_size
    )


def _time(
    spec: Spec, data: ModelData, device: Device, options: Options
) -> tuple[float, float, int]:
    """Seconds per step with every branch, seconds per evaluated example, and the parameters."""
    state = trial_state(trial_spec(spec), data, device)
    step = make_step(choose_path(spec, data, device, options.path).path, state, device)
    start_epoch(state, 0)
    repeats = 1 if spec.architecture == "cnn" else 4
    seconds = typical_seconds(step, [(True,) * spec.branches] * repeats, device)
    examples, fastest = state.feed.examples, math.inf
    examples = Tensors(examples.features.repeat(repeats, 1), examples.labels.repeat(repeats))
    for _ in range(2):
        start = time.perf_counter()
        evaluate.evaluate(step, examples)
        fastest = min(fastest, time.perf_counter() - start)
    return seconds, fastest / len(examples.labels), len(state.weights)


def _kept_share(spec: Spec, data: ModelData) -> float:
    """Of the multiply-adds, in expectation."""
    sizes = [layer.parameters for layer in named_layers(spec, data).values()]
    rates = zip(spec.drop_rates(0), spec.drop_rates(spec.epochs - 1), sizes[1:-1], strict=True)
    return 1 - sum((first + last) / 2 * size for first, last, size in rates) / sum(sizes)
