"""What a report holds. Every string is plain text, and is escaped when it is shown."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd

from bayeside.core.messages import Language, Message


class Drawing(Protocol):
    def render(self, kind: str) -> bytes:
        """The picture as "svg", "pdf" or "png"."""


@dataclass(frozen=True, eq=False)
class Figure:
    """Also saved as `figures/<name>.svg`."""

    name: str
    caption: str
    drawing: Drawing


@dataclass(frozen=True, eq=False)
class ReportTable:
    """Also saved as `tables/<name>.csv`. The page shows `shown` instead, where it is given."""

    name: str
    caption: str
    data: pd.DataFrame
    shown: pd.DataFrame | None = None
    # A table that only repeats a figure is saved but not shown.
    on_page: bool = True


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str | Message]


@dataclass(frozen=True, eq=False)
class Animation:
    """Drawings under a slider. Each frame has a label, and one drawing for each of `titles`."""

    caption: str
    titles: Sequence[str]
    frames: Sequence[tuple[str, Sequence[Drawing]]]


Block = str | Message | Figure | ReportTable | Bullets | Animation


@dataclass(frozen=True, eq=False)
class Section:
    """A heading and what follows it. A string is a paragraph."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Verdict:
    """The plain-language opening: how good, on how many patients, and what to beware of."""

    findings: Sequence[Message]
    cautions: Sequence[Message]

    def text(self, language: Language = "en") -> str:
        cautions = (Message("report.beware", caution=caution) for caution in self.cautions)
        return "\n".join(line.text(language) for line in (*self.findings, *cautions))

    def __str__(self) -> str:
        return self.text()


@dataclass(frozen=True, eq=False)
class Report:
    title: Message | str
    verdict: Verdict
    sections: Sequence[Section]
    credit: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # A chart is drawn on demand by a closure, which the standard pickler refuses.
        import cloudpickle

        return _unpickled, (cloudpickle.dumps(vars(self)),)

    def blocks(self) -> Iterator[Block]:
        return (block for section in self.sections for block in section.blocks)


def _unpickled(fields: bytes) -> Report:
    return Report(**pickle.loads(fields))
