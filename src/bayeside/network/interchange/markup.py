"""XML, read without expanding anything that the file itself defines."""

from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from bayeside.core.errors import DataError, LimitError

MOST_TAGS = 1_000_000
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
COMMENT = "<!-- {} -->"


def parse(text: str) -> Element:
    """The root element, with every tag in lower case."""
    if text.count("<") > MOST_TAGS:
        raise LimitError(f"It is past the limit of {MOST_TAGS:,} XML tags.")
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = parser.specified_attributes = True
    parser.StartElementHandler = lambda tag, attributes: builder.start(tag.lower(), attributes)
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise DataError(f"It is not well-formed XML: {error}.") from None
    return builder.close()


def texts(element: Element, *tags: str) -> list[str]:
    """The text of each child that has one of these tags."""
    return [(child.text or "").strip() for child in element if child.tag in tags]


def words(element: Element, tag: str) -> list[str]:
    return " ".join(texts(element, tag)).split()


def _refuse_entity(name: str, *_: object) -> NoReturn:
    raise DataError(f"It uses its own XML entity, {name[:60]!r}. Write that text out in full.")
