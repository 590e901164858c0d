"""Lengths of time, as they are typed and as a person says them."""

import math
import re
from typing import Literal, NamedTuple, cast

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.study import dictionary
from bayeside.study.headings import spaced

TimeUnit = Literal["hours", "days", "weeks", "months", "years"]
DAYS: dict[TimeUnit, float] = {
    "hours": 1 / 24,
    "days": 1,
    "weeks": 7,
    "months": 365.25 / 12,
    "years": 365.25,
}
# "1,825" may be either of two numbers, so a comma is followed by two digits at most.
_TYPED = re.compile(r"(\d+(?:\.\d*|,\d\d?)?|\.\d+)\s*([^\W\d]*)")


class Duration(NamedTuple):
    number: float
    unit: TimeUnit | None = None

    @classmethod
    def read(cls, given: float | str) -> "Duration":
        """From a positive number, or from text such as "90", "5y" or "6 mois"."""
        match = _TYPED.fullmatch(given.strip() if isinstance(given, str) else f"{given:.12f}")
        number = float(match[1].replace(",", ".")) if match else 0
        if not match or not 0 < number < math.inf or (match[2] and not time_unit(match[2])):
            raise DataError(Message("study.not_a_duration", given=str(given)))
        return cls(number, time_unit(match[2]))

    def counted_in(self, unit: TimeUnit | None) -> float:
        """Where either has no unit, they are taken to have the same one."""
        ratio = DAYS[self.unit] / DAYS[unit] if self.unit and unit else 1
        return round(self.number * ratio, 6)

    def spoken(self) -> "Duration":
        """In whole years, where it is that to within the leap days; but 28 days are no 4 weeks."""
        years, days = round(self.counted_in("years")), self.counted_in("days")
        whole = years and 365 * years <= days <= math.ceil(DAYS["years"] * years)
        return Duration(years, "years") if whole and self.unit in ("days", "months") else self

    @property
    def words(self) -> Message:
        """As in "5 years"."""
        return Message(f"study.duration.{self.unit or 'bare'}", count=self.number)


def units_named(heading: str) -> set[TimeUnit]:
    """The units of time that a heading spells out. A letter or two may stand for anything."""
    return {unit for word in spaced(heading).split() if len(word) > 2 and (unit := time_unit(word))}


def time_unit(text: str | None) -> TimeUnit | None:
    unit = dictionary.unit_name(text) if text else None
    return cast(TimeUnit, unit) if unit in DAYS else None
