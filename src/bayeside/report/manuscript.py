"""A report's content in the order of a paper, worded in every language, as plain data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from bayeside.core.messages import Message, Words, languages, speaking, worded
from bayeside.report.content import (
    Block,
    Bullets,
    Figure,
    Narrative,
    Report,
    ReportTable,
    Section,
    numbered,
)
from bayeside.report.formatting import cell, sentences
from bayeside.report.page import MOST_ROWS_SHOWN
from bayeside.report.redrawing import stored

FORMAT = 1
Part = dict[str, Any]


def manuscript(report: Report) -> dict[str, Any]:
    """Its `parts` come one after another, each with a `kind`."""
    methods, results, supplement = (
        [section for role in roles for section in _with_role(report, role)]
        for roles in (["methods"], ["participants", "results"], ["supplement", "checklist"])
    )
    blocks = (block for section in (*methods, *results, *supplement) for block in section.blocks)
    numbers = numbered(filter(_can_be_printed, blocks))
    verdict = report.verdict
    parts = [
        _text("title", report.title),
        _for_authors("names"),
        *_chapter("abstract"),
        _text("paragraph", sentences(*verdict.findings, *verdict.drivers[:1], *verdict.comparison)),
        *_chapter("introduction"),
        *_chapter("methods"),
        *([_text("paragraph", report.population)] if report.population else []),
        *(part for section in methods for part in _parts(section, numbers)),
        _text("chapter", Message("report.paper.chapter.results")),
        *_sections(results, numbers),
        *_chapter("discussion"),
        *([_text("section", Message("report.paper.limitations"))] if verdict.cautions else []),
        *(_text("bullet", caution) for caution in verdict.cautions),
        *_chapter("declarations"),
        *([_text("paragraph", report.credit)] if report.credit else []),
        _text("paragraph", Message("report.list", items=report.about)),
        _text("new_chapter", Message("report.paper.chapter.supplement")),
        *_sections(supplement, numbers),
    ]
    return {"format": FORMAT, "parts": parts}


def _can_be_printed(block: Block) -> bool:
    return (
        bool(block.drawing.recipe) if isinstance(block, Figure) else isinstance(block, ReportTable)
    )


def _with_role(report: Report, role: str) -> list[Section]:
    sections = (s for s in report.sections if s.blocks and (s.role or not s.appendix))
    return [s for s in sections if (s.role or "results") == role]


def _chapter(name: str) -> list[Part]:
    return [_text("chapter", Message(f"report.paper.chapter.{name}")), _for_authors(name)]


def _for_authors(name: str) -> Part:
    what = Message(f"report.paper.authors.{name}")
    return _text("paragraph", sentences(Message("report.for_authors"), what))


def _sections(sections: Iterable[Section], numbers: Mapping[Any, Message]) -> Iterator[Part]:
    for section in sections:
        yield _text("section", section.title)
        yield from _parts(section, numbers)


def _parts(section: Section, numbers: Mapping[Any, Message]) -> Iterator[Part]:
    """The prose first, citing the section's tables and figures, and then those."""
    shown = [block for block in section.blocks if isinstance(block, Figure | ReportTable)]
    cited = [numbers[block] for block in shown if block in numbers]
    prose = [words for block in section.blocks if (words := _prose(block))]
    if cited:
        prose[:1] = [sentences(*prose[:1], Message("report.paper.see", items=cited))]
    yield from (_text("paragraph", words) for words in prose)
    for block in section.blocks:
        if isinstance(block, Bullets):
            yield from (_text("bullet", item) for item in block.items)
    for block in filter(numbers.__contains__, shown):
        caption = {"number": _worded(numbers[block]), "text": _worded(block.caption)}
        if isinstance(block, Figure):
            yield {"kind": "figure", **caption, "recipe": stored(block.drawing.recipe)}
        else:
            yield {"kind": "table", **caption, "rows": _rows(block)}


def _prose(block: Block) -> Words | None:
    if isinstance(block, Narrative):
        return block.words
    # A paragraph that names a command advises the user, and is no part of a paper.
    return block if isinstance(block, str | dict | Message) and "`" not in worded(block) else None


def _rows(table: ReportTable) -> list[list[Any]]:
    frame = table.data if table.shown is None else table.shown
    kept = frame if table.whole else frame.head(MOST_ROWS_SHOWN)
    rows: list[Sequence[object]] = [list(frame.columns), *kept.itertuples(index=False, name=None)]
    if len(kept) < len(frame):
        more = Message("report.paper.more_rows", count=len(frame) - len(kept))
        rows.append([more, *[None] * (frame.shape[1] - 1)])
    return [[_worded(value) for value in row] for row in rows]


def _text(kind: str, words: Words) -> Part:
    return {"kind": kind, "text": _worded(words)}


def _worded(value: object) -> str | dict[str, str]:
    texts = {}
    for language in languages():
        with speaking(language):
            texts[language] = cell(value)
    return texts if len(set(texts.values())) > 1 else texts["en"]
