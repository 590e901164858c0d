"""The largest type in which a card fits one page. It mirrors `templates/card.css`, in points."""

import math
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from bayeside.bedside.equation_card import Line
from bayeside.model.card_points import CHOICES_PER_LINE

ENTRIES_PER_ROW = 12
# The room that both A4 and Letter leave, less a line for the differences between browsers.
PAGE_WIDTH, PAGE_HEIGHT = 535, 722
TYPE_SIZES = tuple(halves / 2 for halves in range(24, 11, -1))
LINE_HEIGHT, SMALL, NOTE_SIZE, RISKS_SIZE, HEADING_SIZE = 1.2, 0.9, 8, 9.5, 8.5
# A cell's padding and border across, and the thickest rule between rows.
PADDING, RULE = 5, 0.75
# Arial's widths, as shares of the type size, rounded up. Any other character counts as 1.
REGULAR = {
    0.23: "ijl'’",
    0.28: "ftI .,:;!/[]\u00a0",
    0.34: "r()-",
    0.5: "cksvxyzJ",
    0.56: "abdeghnopqu0123456789L_?«»–≤≥",
    0.62: "FTZ<>=+×−÷µμ",
    0.73: "ABCDEHKNPRSUVXYw",
    0.9: "GOQMm%",
}
BOLD = {
    0.28: "ijlI .,/'’\u00a0",
    0.34: "ft():;!-[]",
    0.39: "r",
    0.56: "aceksvxyzJ0123456789_«»–≤≥",
    0.62: "bdghnopquFLTZ<>=+×−÷µμ?",
    0.73: "ABCDEHKNPRSUVXY",
    0.89: "GOQMmw%",
}


class Card(NamedTuple):
    """All that is printed, from the top."""

    title: str
    population: str
    cautions: str
    instructions: tuple[str, str]
    lines: Sequence[Line]
    entries: Sequence[tuple[str, str]]
    cutoff: str
    # Each band's name, totals and advice.
    advice: Sequence[tuple[str, str, str]]
    notes: Sequence[str]

    @property
    def has_gaps(self) -> bool:
        return all(line.not_measured is not None for line in self.lines)


def type_size(card: Card) -> float | None:
    return next((size for size in TYPE_SIZES if _height(card, size) <= PAGE_HEIGHT), None)


def _height(card: Card, size: float) -> float:
    def paragraph(text: str, size: float = size, room: float = PAGE_WIDTH) -> float:
        return _text(text, size, room) + 0.25 * size * bool(text)

    def heading(text: str) -> float:
        return _text(text, size, PAGE_WIDTH, BOLD) + 0.8 * size

    height = _text(card.title, 1.45 * size, PAGE_WIDTH, BOLD) + 0.3 * size
    height += paragraph(card.population) + paragraph(card.cutoff)
    height += paragraph(card.cautions, room=PAGE_WIDTH - size - 3) + 0.3 * size + 3
    height += sum(heading(f"1. {text}") for text in card.instructions)
    # The table's head and foot.
    height += 2.6 * min(0.85 * size, HEADING_SIZE) + 2 * size + 4 * RULE
    room = PAGE_WIDTH * (0.59 if card.has_gaps else 0.69)
    height += sum(_line(line, size, room) for line in card.lines)
    height += math.ceil(len(card.entries) / ENTRIES_PER_ROW) * (3.25 * min(size, RISKS_SIZE) + 2.25)
    height += heading("3.") * bool(card.advice)
    for band, totals, advice in card.advice:
        name = _label(band, totals, size, 0.34 * PAGE_WIDTH)
        height += max(name, _text(advice, size, 0.66 * PAGE_WIDTH - PADDING)) + 0.2 * size + RULE
    return height + sum(paragraph(note, min(size, NOTE_SIZE)) for note in card.notes)


def _line(line: Line, size: float, room: float) -> float:
    each = room / min(len(line.choices) or 1, CHOICES_PER_LINE) - PADDING
    needs = [_text(label, SMALL * size, each) + LINE_HEIGHT * size for label, _ in line.choices]
    rows = [max(needs[at : at + CHOICES_PER_LINE]) for at in range(0, len(needs), CHOICES_PER_LINE)]
    rows += [_text(product, size, room - PADDING, BOLD) for product in line.products]
    label = _label(line.label, line.definition, size, 0.24 * PAGE_WIDTH)
    return max(sum(row + 0.2 * size + RULE for row in part) for part in ([label], rows))


def _label(name: str, small: str, size: float, room: float) -> float:
    return _text(name, size, room - PADDING, BOLD) + _text(small, SMALL * size, room - PADDING)


def _text(text: str, size: float, room: float, font: dict[float, str] = REGULAR) -> float:
    """The height of a text that wraps between words, or within one that is too long."""
    lines, left, room = 0, 0.0, room / size
    for word in filter(None, text.split(" ")):
        width = sum(_width(character, font) for character in word)
        if width > left:
            lines += (more := math.ceil(width / room))
            left = more * room
        left -= width + _width(" ", font)
    return lines * LINE_HEIGHT * size


def _width(character: str, font: dict[float, str]) -> float:
    bare = unicodedata.normalize("NFD", character)[0]
    return next((width for width, each in font.items() if bare in each), 1.0)
