"""What a report holds. Its words are plain text in no one language, escaped when shown."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import pandas as pd

from bayeside.core.messages import Language, Message, Words


class Drawing(Protocol):
    @property
    def recipe(self) -> tuple[str, Any, Any] | None:
        """How to make it again, which a figure needs to be in a manuscript: see `redrawing`."""

    def render(self, kind: str) -> bytes:
        """The picture as "svg", "pdf" or "png", in the language being spoken."""


@dataclass(frozen=True, eq=False)
class Figure:
    """Also saved as `figures/<name>.svg`."""

    name: str
    caption: Words
    drawing: Drawing


@dataclass(frozen=True, eq=False)
class ReportTable:
    """Also saved as `tables/<name>.csv`. The page shows `shown` instead, where it is given.

    The headings and cells of `shown` are words, or bare numbers and booleans, worded when shown.
    """

    name: str
    caption: Words
    data: pd.DataFrame
    shown: pd.DataFrame | None = None
    # A table that only repeats a figure is saved but not shown.
    on_page: bool = True
    # However long it is, as the model itself must be.
    whole: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Words]


@dataclass(frozen=True, eq=False)
class Animation:
    """Drawings under a slider. Each frame has a label, and one drawing for each of `titles`."""

    caption: Words
    titles: Sequence[Words]
    frames: Sequence[tuple[Words, Sequence[Drawing]]]


@dataclass(frozen=True)
class Narrative:
    """A paragraph for the manuscript alone, which tells in prose what the page only tabulates."""

    words: Words


Block = Words | Narrative | Figure | ReportTable | Bullets | Animation


@dataclass(frozen=True, eq=False)
class Section:
    """A heading and what follows it. Bare words are a paragraph."""

    title: Words
    blocks: Sequence[Block]
    # What only a statistician needs comes last, folded away.
    appendix: bool = False
    # Its place in a manuscript. Without one, it is a result, or left out if it is in the appendix.
    role: Literal["methods", "participants", "results", "supplement", "checklist"] | None = None


@dataclass(frozen=True)
class Verdict:
    """The plain-language opening."""

    # How good the model is, and on how many patients.
    findings: Sequence[Message]
    cautions: Sequence[Message]
    # Who it is for, what drives it, how it compares with the user's scores, and what to do next.
    scope: Sequence[Message] = ()
    drivers: Sequence[Message] = ()
    comparison: Sequence[Message] = ()
    advice: Sequence[Message] = ()

    def text(self, language: Language = "en") -> str:
        cautions = (Message("report.beware", caution=caution) for caution in self.cautions)
        lines = (*self.findings, *self.scope, *self.drivers, *self.comparison, *cautions)
        return "\n".join(line.text(language) for line in (*lines, *self.advice))

    def __str__(self) -> str:
        return self.text()


@dataclass(frozen=True, eq=False)
class Report:
    title: Words
    verdict: Verdict
    sections: Sequence[Section]
    credit: Words | None = None
    # The line under the title, which tells this report from another: model, data and date.
    about: Sequence[Words] = ()
    population: Words | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # A chart is drawn on demand by a closure, which the standard pickler refuses.
        import cloudpickle

        return _unpickled, (cloudpickle.dumps(vars(self)),)

    def blocks(self) -> Iterator[Block]:
        return (block for section in self.in_order() for block in section.blocks)

    def in_order(self) -> list[Section]:
        return sorted(self.sections, key=lambda section: section.appendix)

    def numbers(self) -> dict[Figure | ReportTable | Animation, Message]:
        return numbered(self.blocks())


def numbered(blocks: Iterable[Block]) -> dict[Figure | ReportTable | Animation, Message]:
    """What to call each figure and each table that is shown, as in "Table 2"."""
    every = list(blocks)
    figures = [block for block in every if isinstance(block, Figure | Animation)]
    tables = [block for block in every if isinstance(block, ReportTable) and block.on_page]
    return {
        block: Message(code, number=number)
        for code, kind in (("report.numbered.figure", figures), ("report.numbered.table", tables))
        for number, block in enumerate(kind, start=1)
    }


def _unpickled(fields: bytes) -> Report:
    return Report(**pickle.loads(fields))
