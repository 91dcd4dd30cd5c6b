"""A cap on device time, and the ledger of reserved against measured use."""

import math
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from depthlab.errors import LabError

LEDGER_FORMAT = 1
MARGIN = 1.25  # a run reserves its estimate times this

Event = Literal["reserved", "extended", "measured"]


class Budget(Struct, frozen=True, kw_only=True):
    """Either `hours` of device time, or `money` at an `hourly_price`."""

    hours: float | None = None
    money: float | None = None
    hourly_price: float | None = None

    def __post_init__(self) -> None:
        for amount in (self.hours, self.money, self.hourly_price):
            if amount is not None and not 0 < amount < math.inf:
                raise LabError(f"budget: expected a positive amount, not {amount}")
        if self.hours and self.money:
            raise LabError("budget: give it in hours or in money, not in both")
        if self.money and not self.hourly_price:
            raise LabError("budget: an amount of money needs an hourly price")

    @property
    def seconds(self) -> float:
        if self.money and self.hourly_price:
            return self.money / self.hourly_price * 3600
        return (self.hours or math.inf) * 3600


class Entry(Struct, kw_only=True):
    format: int
    time: str
    event: Event
    run: str
    seconds: float
    hourly_price: float | None = None


class Use(Struct, kw_only=True):
    """One attempt at a run."""

    run: str
    reserved: float
    measured: float | None = None  # None if the process died first
    hourly_price: float | None = None

    @property
    def charged(self) -> float:
        return self.reserved if self.measured is None else self.measured


def attempts(entries: Iterable[Entry]) -> list[Use]:
    uses: list[Use] = []
    latest: dict[str, Use] = {}
    for entry in entries:
        if entry.event == "reserved" or entry.run not in latest:
            latest[entry.run] = Use(run=entry.run, reserved=0, hourly_price=entry.hourly_price)
            uses.append(latest[entry.run])
        if entry.event == "measured":
            latest[entry.run].measured = entry.seconds
        else:
            latest[entry.run].reserved += entry.seconds
    return uses


class Ledger:
    """What is left of a budget. Earlier attempts in the same results count against it."""

    def __init__(
        self, budget: Budget, earlier: Iterable[Entry], append: Callable[[Entry], None]
    ) -> None:
        self._budget, self._append = budget, append
        self._held: dict[str, float] = {}
        self.left = budget.seconds - sum(map(self._at_present_price, attempts(earlier)))

    def reserve(self, run: str, seconds: float) -> bool:
        if seconds > self.left:
            return False
        self._log("extended" if run in self._held else "reserved", run, seconds)
        self._held[run] = self._held.get(run, 0) + seconds
        self.left -= seconds
        return True

    def extend(self, run: str) -> float:
        """Further seconds for a run that outlasts its reservation; 0 at the cap."""
        seconds = min(self.left, max(1.0, self._held[run] * (MARGIN - 1)))
        return seconds if seconds > 0 and self.reserve(run, seconds) else 0

    def settle(self, run: str, measured: float) -> None:
        self.left += self._held.pop(run) - measured
        self._log("measured", run, measured)

    def _at_present_price(self, use: Use) -> float:
        if self._budget.money and self._budget.hourly_price and use.hourly_price:
            return use.charged * use.hourly_price / self._budget.hourly_price
        return use.charged

    def _log(self, event: Event, run: str, seconds: float) -> None:
        self._append(
            Entry(
                format=LEDGER_FORMAT,
                time=datetime.now(UTC).isoformat(timespec="seconds"),
                event=event,
                run=run,
                seconds=seconds,
                hourly_price=self._budget.hourly_price,
            )
        )
