"""Finding a factor that one row of a panel's answers misspells."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from bayeside.core.messages import suggestion


class Asked(NamedTuple):
    """A row about a factor, answered or not."""

    place: str
    factor: str
    with_outcome: bool
    expert: str


def misspelt_factors(rows: Iterable[Asked]) -> Iterator[str]:
    """A problem for each factor whose rows are just those that another factor lacks.

    Experts may share out the factors between them. So the names must also be alike, or else the
    rarer must have only one of its two questions while the other has both.
    """
    asked: dict[str, dict[tuple[bool, str], str]] = defaultdict(dict)
    for row in rows:
        asked[row.factor][row.with_outcome, row.expert] = row.place
    sides = {name: len({side for side, _ in found}) for name, found in asked.items()}
    for usual, rare in combinations(sorted(asked, key=lambda name: -len(asked[name])), 2):
        if asked[usual].keys().isdisjoint(asked[rare]) and (
            sides[rare] < sides[usual] or suggestion(rare, [usual])
        ):
            yield (
                f"{next(iter(asked[rare].values()))}: {rare!r} stands where a row for {usual!r} "
                "is lacking. If they are one factor, spell them alike. If not, add the rows that "
                "each lacks, with no answer."
            )
