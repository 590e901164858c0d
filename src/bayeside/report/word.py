"""A manuscript as a Word file."""

import io
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_COLOR_INDEX
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph

from bayeside.core.messages import Language, Message, speaking, worded
from bayeside.report.labels import printable
from bayeside.report.redrawing import redrawn

# In millimetres. The text fits on Letter too.
PAGE, MARGIN, TALLEST_FIGURE = (210, 297), 22, 195
WIDTH = PAGE[0] - 2 * MARGIN
# A letter of a table's text, and a cell's padding.
LETTER, PADDING = 1.6, 5.5
# A table of no more rows than this stays on one page.
BRIEF = 14
STYLES = {
    "title": "Title",
    "chapter": "Heading 1",
    "new_chapter": "Heading 1",
    "section": "Heading 2",
    "paragraph": "Normal",
    "bullet": "List Bullet",
}


def word_file(manuscript: Mapping[str, Any], language: Language) -> bytes:
    document = _blank(language)
    parts: list[dict[str, Any]] = manuscript["parts"]
    with speaking(language):
        for part, following in zip(parts, [*parts[1:], {}], strict=True):
            if part["kind"] == "figure":
                _figure(document, part)
            elif part["kind"] == "table":
                _caption(document, part).paragraph_format.keep_with_next = True
                _table(document, [list(map(worded, row)) for row in part["rows"]])
            else:
                paragraph = document.add_paragraph(style=STYLES[part["kind"]])
                paragraph.paragraph_format.page_break_before = part["kind"] == "new_chapter"
                if following.get("kind") == "table":
                    paragraph.paragraph_format.keep_with_next = True
                _write(paragraph, worded(part["text"]))
        document.core_properties.title = printable(worded(parts[0]["text"]))[:255]
    document.save(file := io.BytesIO())
    return file.getvalue()


def _blank(language: Language) -> Document:
    document = docx.Document()
    properties, page = document.core_properties, document.sections[0]
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime(2000, 1, 1)
    page.page_width, page.page_height = map(Mm, PAGE)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(MARGIN)
    for name in ("Title", "Heading 1", "Heading 2", "Caption"):
        document.styles[name].font.color.rgb = RGBColor(0, 0, 0)
    document.styles["Title"].font.size = Pt(20)
    document.styles["Caption"].font.bold = False
    text = document.styles["Normal"]
    text.font.name, text.font.size = "Arial", Pt(10.5)
    _add(text.element.get_or_add_rPr(), "w:lang", val=language)
    cells = document.styles.add_style("Table Text", text.type)
    cells.base_style, cells.font.size = text, Pt(8.5)
    spacing = cells.paragraph_format
    spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(1), Pt(1), 1
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    _add(_add(footer._p, "w:fldSimple", instr="PAGE"), "w:r")
    return document


def _write(paragraph: Paragraph, text: str, *, bold: bool | None = None) -> None:
    """What only the authors can supply is highlighted."""
    own, mark, rest = (
        printable(text).replace("`", "").partition(worded(Message("report.for_authors")))
    )
    paragraph.add_run(own).bold = bold
    if mark:
        paragraph.add_run(mark + rest).font.highlight_color = WD_COLOR_INDEX.YELLOW


def _caption(document: Document, part: Mapping[str, Any]) -> Paragraph:
    paragraph = document.add_paragraph(style="Caption")
    paragraph.paragraph_format.keep_together = True
    _write(paragraph, f"{worded(part['number'])}. ", bold=True)
    _write(paragraph, worded(part["text"]))
    return paragraph


def _figure(document: Document, part: Mapping[str, Any]) -> None:
    paragraph = document.add_paragraph()
    paragraph.paragraph_format.keep_with_next = True
    picture = paragraph.add_run().add_picture(io.BytesIO(redrawn(*part["recipe"]).render("png")))
    scale = min(1, Mm(WIDTH) / picture.width, Mm(TALLEST_FIGURE) / picture.height)
    picture.width, picture.height = (Emu(round(scale * x)) for x in (picture.width, picture.height))
    # LibreOffice would otherwise pad it, and push a wide one into the margin.
    picture._inline.attrib.update({"distL": "0", "distR": "0"})
    picture._inline.docPr.set("descr", printable(worded(part["text"])))
    _caption(document, part)


def _table(document: Document, rows: Sequence[Sequence[str]]) -> None:
    table, style = document.add_table(0, len(rows[0]), "Table Grid"), document.styles["Table Text"]
    table.autofit = False
    for column, width in zip(table.columns, _widths(rows), strict=True):
        column.width = Mm(width)
    for place, texts in enumerate(rows):
        row = table.add_row()
        for setting in ("w:cantSplit", *["w:tblHeader"] * (place == 0)):
            _add(row._tr.get_or_add_trPr(), setting)
        for cell, text in zip(row.cells, texts, strict=True):
            (paragraph := cell.paragraphs[0])._p.style = style.style_id
            paragraph.paragraph_format.keep_with_next = place < (
                len(rows) - 1 if len(rows) <= BRIEF else 2
            )
            _write(paragraph, text, bold=place == 0 or None)
    document.add_paragraph(style=style)


def _widths(rows: Sequence[Sequence[str]]) -> list[float]:
    """Every column has room for its longest word. Then the narrowest are first to need no wrap."""
    widths, lacking = [], []
    for heading, *cells in zip(*rows, strict=True):
        word = max(len(word) for text in (heading, *cells) for word in text.split(" "))
        widths.append(PADDING + LETTER * word)
        lacking.append(LETTER * max(0, max(map(len, cells), default=0) - word))
    for done, column in enumerate(sorted(range(len(widths)), key=lacking.__getitem__)):
        widths[column] += min(lacking[column], max(0, WIDTH - sum(widths)) / (len(widths) - done))
    return [WIDTH * each / sum(widths) for each in widths]


def _add(parent: Any, tag: str, **attributes: str) -> Any:
    """For what python-docx has no property."""
    element = OxmlElement(tag, {qn(f"w:{name}"): value for name, value in attributes.items()})
    parent.append(element)
    return element
