"""The two experiments as the page calls them. Their settings arrive as one object."""

from collections.abc import Awaitable, Callable
from typing import Any

from depthlab.analysis.model import Analysis
from depthlab.errors import LabError
from depthlab.experiments.finite_sum import FiniteSum, exact

Fields = dict[str, Any]


def exact_sum(fields: Fields) -> FiniteSum:
    return exact(**fields)


async def simulate_sum(fields: Fields, report: Callable[[FiniteSum], Awaitable[None]]) -> None:
    """Awaiting each report lets in Stop, and the exact curves of a slider that has moved."""
    from depthlab.experiments.finite_sum_simulation import simulate  # needs NumPy

    for result in simulate(**fields):
        await report(result)


def check_coordinates(fields: Fields) -> Analysis:
    """The widths double from the field `narrowest`, and end at `widest`."""
    from depthlab.experiments.coordinate_check import CheckSettings, coordinate_check  # needs NumPy

    default = CheckSettings().widths
    widths, widest = [fields.pop("narrowest", default[0])], fields.pop("widest", default[-1])
    if not 0 < widths[0] < widest:
        raise LabError("widths: the narrowest must be above 0, and below the widest")
    while widths[-1] < widest:
        widths.append(min(2 * widths[-1], widest))
    return coordinate_check(widths=widths, **fields)
