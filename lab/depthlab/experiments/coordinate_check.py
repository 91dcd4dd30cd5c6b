"""The coordinate check: how far a few steps move the hidden activations, as the width grows."""

import math
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from depthlab import streams
from depthlab.analysis.charts import series_table
from depthlab.analysis.figures import Axis, Chart, Series, Table
from depthlab.analysis.model import Analysis, Finding
from depthlab.analysis.stats import log_log_slope
from depthlab.analysis.wording import number
from depthlab.errors import LabError, field_first
from depthlab.network import activation_gain, layers
from depthlab.spec import Spec, parse_spec

INPUTS, CLASSES, BATCH = 32, 10, 8
BATCH_SEED = 400_000
FIRST_SEED = 201
TOLERANCE = 0.1
# A parameterisation of each class, and the slope that theory gives it.
CLASS_THEORY = {"lazy": ("ntp", -0.5), "rich": ("mup", 0.0)}

Array = NDArray[np.float64]


class CheckSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    widths: Annotated[tuple[Annotated[int, Meta(ge=1, le=4096)], ...], Meta(max_length=16)] = (
        32,
        64,
        128,
        256,
        512,
    )
    seeds: Annotated[int, Meta(ge=1, le=1000)] = 20
    steps: Annotated[int, Meta(ge=1, le=100)] = 3
    lr: Annotated[float, Meta(gt=0, le=1e30)] = 0.5


class Fit(Struct, kw_only=True):
    regime: str
    layer: int  # from 1
    changes: list[float]  # the RMS change at each width, averaged over the seeds
    slope: float
    intercept: float
    expected: float


class CoordinateCheck(Analysis, kw_only=True):
    settings: CheckSettings
    fits: list[Fit]


def fixed_batch() -> tuple[Array, NDArray[np.int64]]:
    inputs = streams.normals(BATCH_SEED, BATCH * INPUTS).reshape(BATCH, INPUTS)
    return inputs, (streams.uniforms(BATCH_SEED + 1, 0, BATCH) * CLASSES).astype(np.int64)


def activation_changes(spec: Spec, steps: int) -> list[float]:
    """The RMS change of each hidden activation, after plain SGD on f - f0 under squared error."""
    network, gain = layers(spec, INPUTS, CLASSES), activation_gain(spec)
    values = streams.initial_weights(spec, network).astype(np.float64)
    parts = np.split(values, np.cumsum([layer.parameters for layer in network])[:-1])
    weights = [
        p[: -each.shape[0]].reshape(each.shape) for p, each in zip(parts, network, strict=True)
    ]
    biases = [p[-each.shape[0] :] for p, each in zip(parts, network, strict=True)]
    inputs, labels = fixed_batch()

    def forward() -> list[Array]:
        """The inputs, each hidden activation, and the outputs."""
        h = [inputs]
        for w, b in zip(weights[:-1], biases, strict=False):
            h.append(gain * np.maximum(_product(h[-1], w.T) + b, 0))
        return [*h, _product(h[-1], weights[-1].T) + biases[-1]]

    initial = h = forward()
    targets = np.eye(CLASSES)[labels] + initial[-1]
    for _ in range(steps):
        dz = 2 * (h[-1] - targets) / targets.size
        for index in reversed(range(len(network))):
            step, below = spec.lr * network[index].rate * dz, h[index]
            dz = _product(dz, weights[index]) * gain * (below > 0)
            weights[index] -= _product(step.T, below)
            biases[index] -= step.sum(axis=0)
        h = forward()
    return [math.sqrt(np.mean((a - b) ** 2)) for a, b in zip(h[1:-1], initial[1:-1], strict=True)]


def _product(a: Array, b: Array) -> Array:
    # Not `@`: on a busy machine, waking BLAS's threads takes far longer than such small products.
    return np.asarray(np.einsum("ij,jk->ik", a, b))


def coordinate_check(**fields: Any) -> CoordinateCheck:
    """Takes the fields of `CheckSettings`."""
    try:
        settings = msgspec.convert(fields, CheckSettings)
    except msgspec.ValidationError as error:
        raise LabError(field_first(error)) from None
    settings = msgspec.structs.replace(settings, widths=tuple(sorted(set(settings.widths))))
    if len(settings.widths) < 2:
        raise LabError("widths: a slope needs at least two different widths")
    fits = [fit for regime in CLASS_THEORY for fit in _fit_layers(regime, settings)]
    rows = [[f.regime, str(f.layer), number(f.slope, 3), number(f.expected, 1)] for f in fits]
    columns = ["Regime", "Hidden layer", "Fitted slope", "Theory"]
    return CoordinateCheck(
        title="Coordinate check",
        description=(
            f"How far {settings.steps} steps at a learning rate of {settings.lr:g} move each "
            "hidden layer's activations. In a wide lazy network they barely move; in a rich one "
            "they move as far at every width."
        ),
        settings=settings,
        fits=fits,
        findings=[_finding(regime, fits) for regime in CLASS_THEORY],
        tables=[Table(id="slopes", title="Slopes on log-log axes", columns=columns, rows=rows)],
        charts=[_chart(layer, settings, fits) for layer in (1, 2)],
    )


def _fit_layers(regime: str, settings: CheckSettings) -> list[Fit]:
    parameterization, expected = CLASS_THEORY[regime]
    shared = {"residual": False, "parameterization": parameterization, "lr": settings.lr}
    seeds = range(FIRST_SEED, FIRST_SEED + settings.seeds)
    with np.errstate(all="ignore"):
        runs = [
            [
                activation_changes(parse_spec(shared, hidden=(n, n), seed=s), settings.steps)
                for s in seeds
            ]
            for n in settings.widths
        ]
        means = np.mean(runs, axis=1)  # [width, layer]
    if not np.isfinite(means).all():
        raise LabError(f"lr: the {regime} network diverged; try a lower rate or fewer steps")
    if not means.all():
        raise LabError(f"the {regime} network did not move; try a higher rate or greater widths")
    fits = []
    for layer, changes in enumerate(means.T.tolist(), 1):
        slope, intercept = log_log_slope(settings.widths, changes)
        fits.append(
            Fit(
                regime=regime,
                layer=layer,
                changes=changes,
                slope=slope,
                intercept=intercept,
                expected=expected,
            )
        )
    return fits


def _finding(regime: str, fits: list[Fit]) -> Finding:
    own = [fit for fit in fits if fit.regime == regime]
    agrees = all(abs(fit.slope - fit.expected) <= TOLERANCE for fit in own)
    text = (
        f"In the {regime} network the two layers' changes scale as width to the power "
        f"{' and '.join(number(fit.slope, 2) for fit in own)}, which is "
        f"{'' if agrees else 'not '}within {TOLERANCE} of the {number(own[0].expected)} of theory."
    )
    return Finding(arm=regime, topic="theory", verdict="none", text=text)


def _chart(layer: int, settings: CheckSettings, fits: list[Fit]) -> Chart:
    widths = [float(width) for width in settings.widths]
    series = []
    for color, fit in enumerate(fit for fit in fits if fit.layer == layer):
        line: list[float | None] = [math.exp(fit.intercept) * n**fit.slope for n in widths]
        name = f"{fit.regime} fit, slope {number(fit.slope, 2)}"
        series += [
            Series(
                name=fit.regime, color=color, x=widths, y=[*fit.changes], line="none", points=True
            ),
            Series(name=name, color=color, x=widths, y=line, line="dashed"),
        ]
    id, title = f"coordinates-{layer}", f"Change of hidden layer {layer} by width"
    return Chart(
        id=id,
        kind="lines",
        title=title,
        caption=f"Means over {settings.seeds} seeds on one fixed batch, with least-squares lines.",
        x=Axis(label="Width", log=True),
        y=Axis(label="RMS change", log=True),
        series=series,
        table=series_table(id, title, "Width", series),
    )
