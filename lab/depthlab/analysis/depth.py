"""Test accuracy against the number of droppable branches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from depthlab.analysis.arms import ENDPOINTS, Arm
from depthlab.analysis.figures import Axis, Chart, Series, Table
from depthlab.analysis.stats import mean
from depthlab.analysis.wording import number
from depthlab.spec import Spec

Mask = frozenset[tuple[int, float, str]]  # each droppable branch, with its rate and schedule


def depth_charts(arms: Sequence[Arm]) -> Iterator[Chart]:
    families: dict[object, dict[Mask, Arm]] = defaultdict(dict)
    masks: dict[Arm, Mask] = {}
    for arm in arms:
        if arm.spec and arm.spec.residual and arm.scored:
            masks[arm] = _mask(arm.spec)
            families[_other_settings(arm)].setdefault(masks[arm], arm)
    shown = {arm: mask for arm, mask in masks.items() if len(families[_other_settings(arm)]) > 1}
    edges = [edge for family in families.values() for edge in _nested(family)]
    for endpoint in ENDPOINTS if shown else ():
        yield _chart(shown, edges, endpoint)


def _mask(spec: Spec) -> Mask:
    return frozenset((i, p, spec.drop_schedule) for i, p in enumerate(spec.drop) if p)


def _other_settings(arm: Arm) -> object:
    record = arm.completed[0]
    undropped = replace(record.spec, seed=0, drop=(), drop_schedule="constant")
    return undropped, record.backend, record.hashes.data


def _nested(family: dict[Mask, Arm]) -> Iterator[tuple[Arm, Arm]]:
    """Pairs of which the second adds branches to the first, with no other arm between them."""
    by_first: dict[object, list[Mask]] = defaultdict(list)  # so that a mask need not try them all
    for mask in family:
        by_first[min(mask, default=None)].append(mask)
    for mask in family:
        nearest: list[Mask] = []
        candidates = [inner for first in (*sorted(mask), None) for inner in by_first[first]]
        for inner in sorted(candidates, key=len, reverse=True):
            if inner < mask and not any(inner < between for between in nearest):
                nearest.append(inner)
                yield family[inner], family[mask]


def _accuracy(arm: Arm, endpoint: str, seeds: Iterable[int]) -> float:
    runs = arm.scored
    return mean([runs[seed].outcome(endpoint).accuracy for seed in seeds])


def _chart(masks: dict[Arm, Mask], edges: list[tuple[Arm, Arm]], endpoint: str) -> Chart:
    series, rows = [], []
    for edge in edges:
        if seeds := edge[0].scored.keys() & edge[1].scored.keys():
            series.append(
                Series(
                    name=f"{edge[0].name} to {edge[1].name}",
                    color=None,
                    x=[len(masks[arm]) for arm in edge],
                    y=[_accuracy(arm, endpoint, seeds) for arm in edge],
                    legend=False,
                )
            )
    for arm, mask in masks.items():
        y = _accuracy(arm, endpoint, arm.scored)
        series.append(
            Series(name=arm.name, color=arm.color, x=[len(mask)], y=[y], line="none", points=True)
        )
        branches = ", ".join(str(branch + 1) for branch, *_ in sorted(mask)) or "none"
        rows.append([arm.name, branches, str(len(arm.scored)), number(y, 2)])
    id, title = f"depth-{endpoint}", f"Accuracy by droppable branches, {endpoint} checkpoint"
    columns = ["Arm", "Droppable branches", "Seeds", "Test accuracy, %"]
    return Chart(
        id=id,
        kind="lines",
        title=title,
        caption=(
            "Always evaluated with all branches. A line joins two arms, on the seeds that they "
            "share, only if one adds droppable branches to the other and all else is equal."
        ),
        x=Axis(label="Droppable branches", integer=True),
        y=Axis(label="Test accuracy, %"),
        series=series,
        table=Table(id=id, title=title, columns=columns, rows=rows),
    )
