"""Numbers as text, and each comparison as plain sentences."""

import math
from collections.abc import Iterator
from typing import Literal

from depthlab.analysis.model import Comparison, Finding, Interval, Spread, Verdict

ABSENT = "–"


def number(value: float | None, decimals: int | None = None, signed: bool = False) -> str:
    """With fixed decimals, or else four significant digits."""
    if value is None:
        return ABSENT
    text = format(float(value), "+" * signed + ("z.4g" if decimals is None else f"z.{decimals}f"))
    return "−" + text[1:] if text.startswith("-") else text


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def spread_text(spread: Spread | None, decimals: int | None = None) -> str:
    if spread is None:
        return ABSENT
    if spread.sd is None:
        return number(spread.mean, decimals)
    if decimals is None:
        return f"{number(spread.mean)} ± {spread.sd:.2g}"
    return f"{number(spread.mean, decimals)} ± {number(spread.sd, decimals)}"


def interval_text(value: Interval | None, decimals: int | None = None, signed: bool = True) -> str:
    if value is None:
        return ABSENT
    centre, low, high = (number(v, decimals, signed) for v in (value.mean, value.low, value.high))
    return centre if value.low is None else f"{centre} [{low}, {high}]"


def loss_decimals(value: Interval | None) -> int | None:
    """Enough for two significant digits of the interval's larger end."""
    size = max(abs(value.low or value.mean), abs(value.high or 0)) if value else 0
    return max(4, 1 - math.floor(math.log10(size))) if 1e-9 < size < 1e4 else None


def verdict(value: Interval, neutral: float = 0.0, higher_is_better: bool = True) -> Verdict:
    if value.low is None or value.high is None:
        return "one-seed"
    if value.low <= neutral <= value.high:
        return "not-shown"
    return "better" if (value.mean > neutral) == higher_is_better else "worse"


def sentences(arm: str, comparison: Comparison, with_loss: bool) -> Iterator[Finding]:
    control = comparison.control
    yield _accuracy(arm, control, "selected", comparison.selected_accuracy)
    yield _accuracy(arm, control, "final", comparison.final_accuracy)
    if with_loss and comparison.selected_loss and comparison.final_loss:
        yield _loss(arm, control, "selected-loss", comparison.selected_loss)
        yield _loss(arm, control, "final-loss", comparison.final_loss)
    if comparison.speedup:
        yield _speed(arm, control, comparison.speedup)


def _evidence(value: Interval, decimals: int | None, signed: bool = True) -> str:
    # Show on which side of "no difference" an end lies, however near to it.
    gaps = [abs(end - (not signed)) for end in (value.low, value.high) if end is not None]
    while decimals is not None and decimals < 8 and any(0 < g < 0.5 / 10**decimals for g in gaps):
        decimals += 1
    low, high = number(value.low, decimals, signed), number(value.high, decimals, signed)
    return f"95% interval {low} to {high}, {value.n} seeds"


ONE_SEED = "one seed gives no interval, so run more before believing it"


def _accuracy(arm: str, control: str, topic: Literal["selected", "final"], v: Interval) -> Finding:
    shown, signed = verdict(v), f"{number(v.mean, 2, signed=True)} points"
    if shown == "one-seed":
        text = f"{arm} scored {signed} against {control}; {ONE_SEED}"
    elif shown == "not-shown":
        text = (
            f"no difference shown in accuracy between {arm} and {control} "
            f"({signed}; {_evidence(v, 2)})"
        )
    else:
        size = f"{abs(v.mean):.2f} points {'more' if v.mean > 0 else 'less'}"
        text = f"{arm} is {size} accurate than {control} ({_evidence(v, 2)})"
    return Finding(arm=arm, topic=topic, verdict=shown, text=f"At the {topic} checkpoint, {text}.")


def _loss(
    arm: str, control: str, topic: Literal["selected-loss", "final-loss"], v: Interval
) -> Finding:
    shown, decimals = verdict(v, higher_is_better=False), loss_decimals(v)
    signed = number(v.mean, decimals, signed=True)
    if shown == "one-seed":
        text = f"the test loss of {arm} is {signed} against {control}; {ONE_SEED}"
    elif shown == "not-shown":
        text = (
            f"no difference shown in test loss between {arm} and {control} "
            f"({signed}; {_evidence(v, decimals)})"
        )
    else:
        size = f"{number(abs(v.mean), decimals)} {'higher' if v.mean > 0 else 'lower'}"
        text = f"the test loss of {arm} is {size} than that of {control} ({_evidence(v, decimals)})"
    text = f"At the {topic.removesuffix('-loss')} checkpoint, {text}."
    return Finding(arm=arm, topic=topic, verdict=shown, text=text)


def _speed(arm: str, control: str, v: Interval) -> Finding:
    shown, evidence = verdict(v, neutral=1.0), _evidence(v, 2, signed=False)
    if shown == "one-seed":
        text = f"{arm} trained {v.mean:.2f}× as fast as {control}; {ONE_SEED}."
    elif shown == "not-shown":
        text = (
            f"No difference shown in training speed between {arm} and {control} "
            f"({v.mean:.2f}×; {evidence})."
        )
    else:
        text = f"{arm} trains {v.mean:.2f}× as fast as {control} ({evidence})."
    return Finding(arm=arm, topic="speed", verdict=shown, text=text)
