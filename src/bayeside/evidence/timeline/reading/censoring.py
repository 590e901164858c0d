"""Whether a stay that ended without the event rules it out, as discharge does, or is censored."""

import re
from dataclasses import dataclass

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import listing
from bayeside.core.spelling import fold
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.reading.long_table import Entry
from bayeside.evidence.timeline.reading.stays import Stays
from bayeside.evidence.timeline.reading.times import one_day
from bayeside.reading.words import level_key
from bayeside.study import NO, YES

_STILL_FOLLOWED = re.compile(
    r"cens|lost|perdu|still|ongoing|en cours|toujours|withdr|^(in.?patient|hospitali[sz]ed?)$"
)
_FOLLOW_UP = re.compile(
    r"^fu(?!ll)|fup|follow|lenfol|suivi|recul|surv|cens|last.?(contact|seen)|nouvel"
)
_DISCHARGE = re.compile(r"dischar|sortie|recover|gueri|home|domicile|stay|sejour|(?<![a-z])los\b")
_LONG_UNIT = re.compile(r"(?<![a-z])(months?|years?|yrs?|mois|ans?|annees?)(?![a-z])")
_SHORT_UNIT = re.compile(r"(?<![a-z])(min|mins|minutes?|secs?|seconds?|offset)(?![a-z])")
# Stays that typically last longer than this are follow-up, not stays in hospital.
LONGEST_USUAL_STAY_DAYS = 180
# In an unknown unit, this is a month of hours, or two years of days: it could be either.
LONGEST_UNQUESTIONED = 720
_MEND = "censored = [...] under [timeline] in the study file"


@dataclass(frozen=True)
class CensoringCodes:
    """The values of an outcome that are not its event."""

    censored: tuple[str, ...] = ()
    competing: tuple[str, ...] = ()
    # Whether nothing plainly said which is which.
    guessed: bool = False

    def reading(self, column: str) -> str:
        meanings = (
            (self.censored, "no longer followed (censored)"),
            (self.competing, "ruling the event out, as discharge does"),
        )
        said = ", and ".join(f"{listing(values)} as {how}" for values, how in meanings if values)
        mend = f" The risks depend on this guess. To settle it, write {_MEND}." * self.guessed
        return f"Column {column!r}: read {said}.{mend}"


def read_censoring_codes(
    entry: Entry, stays: Stays, values: list[str], lengths: Floats
) -> CensoringCodes:
    """`values` come commonest first, and `lengths` are those of the stays that ended in them."""
    censored, guessed = [value for value in values if _STILL_FOLLOWED.search(fold(value))], False
    unsaid = [value for value in values if not says_discharge(value)]
    if (declared := TimelineOptions.of(entry.table.study).censored) is not None:
        keys = set(map(value_key, declared))
        censored = [value for value in values if value in censored or value_key(value) in keys]
    elif unsaid and not censored:
        zero = [value for value in unsaid if value_key(value) == "0"]
        follow_up = _is_follow_up(entry, stays, unsaid, float(np.nanmedian(lengths)))
        if follow_up:
            censored = zero or unsaid[:1]
        elif zero != values[:1]:
            # Survival data keep 0 for the censored, so on a ward a commoner code is discharge.
            censored = zero
        guessed = follow_up is not False or bool(censored) or len(unsaid) > len(zero) > 0
    return CensoringCodes(tuple(censored), tuple(v for v in values if v not in censored), guessed)


def says_discharge(text: str) -> bool:
    return bool(_DISCHARGE.search(fold(text)))


def value_key(value: str) -> str:
    """A file that holds only 0 and 1 is read as no and yes, and another is not."""
    return {NO: "0", YES: "1"}.get(key := level_key(value), key)


def _is_follow_up(entry: Entry, stays: Stays, values: list[str], usual: float) -> bool | None:
    """Whether the end is that of follow-up, and not of a stay in hospital. None if nothing says."""
    end = fold(stays.headings.end or "")
    both = f"{fold(stays.headings.time)} {end}"
    if says_discharge(end):
        return False
    if _FOLLOW_UP.search(end):
        return True
    if day := one_day(stays.clock):
        return usual > LONGEST_USUAL_STAY_DAYS * day
    if _LONG_UNIT.search(both):
        return True
    if _SHORT_UNIT.search(both):
        return False
    if usual > LONGEST_UNQUESTIONED:
        raise DataError(
            f"{entry.table.where(entry.name)}: were patients with {listing(values)} discharged, "
            "so that they could no longer have the event, or only no longer followed? The risks "
            f"depend on it. List the values that mean no longer followed as {_MEND}, or write "
            "censored = [] if there are none."
        )
    return None
