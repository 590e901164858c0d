"""Messages are data: a code, parameters and a place, worded only when they are shown.

The code `reading.empty_file` is worded in English by a `.po` file in the folder `reading`, and
in another language by `locales/<language>.po`. Both are gettext catalogues keyed by code.
"""

import gettext
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from numbers import Real
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple

from bayeside.core.spelling import fold

# A two-letter code, such as "fr".
Language = str
# A user's own words, in one language or in several.
Text = str | dict[Language, str]

PACKAGE = Path(__file__).parents[1]
LOCALES = PACKAGE / "locales"
_SPOKEN: ContextVar[Language] = ContextVar("language", default="en")


@dataclass(frozen=True)
class Place:
    """Where in a user's file. Rows are counted as in the spreadsheet, or are a frame's labels.

    `file` is a message where it takes words: `DATA_FRAME`, or one sheet or variable of a file.
    """

    file: "str | Message"
    column: str | None = None
    rows: tuple[Hashable, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", _plain(self.rows))

    def __str__(self) -> str:
        return str(self.message())

    def message(self, spec: str = "") -> "Message":
        column = self.column and Message("core.place.column", column=self.column)
        rows = self.rows and Message("core.place.rows", rows=self.rows, count=len(self.rows))
        return Message("core.place", file=self.file, column=column, rows=rows)


class Message:
    """Something to tell a reader. Where the catalogue has plural forms, `count` chooses one.

    A parameter may be text, a number, a `Text`, a message, None (which prints nothing) or a
    sequence of these. In a catalogue, `!r` quotes text and `!q` also cuts it short. A sequence is
    joined by commas, or as its format says: `{names:and}`, `{names:or}`, `{names:; }`.
    """

    __slots__ = ("code", "parameters", "place")

    def __init__(self, code: str, /, place: Place | None = None, **parameters: Any) -> None:
        self.code, self.place = code, place
        self.parameters = {name: _plain(value) for name, value in parameters.items()}

    def text(self, language: Language = "en") -> str:
        """The sentence in `language`, or in English where it has no translation."""
        entry = _entries(self.code.partition(".")[0], language)[self.code]
        form = 0
        if len(entry.forms) > 1:
            # Gettext's rules are for whole numbers. A fraction takes the general form.
            count = self.parameters["count"]
            form = -1 if count % 1 else entry.plural(int(count))
        values = {"place": self.place, **self.parameters}
        return _Wording(language).vformat(entry.forms[form], (), values)

    def __str__(self) -> str:
        return self.text(_SPOKEN.get())

    def __repr__(self) -> str:
        values = self.parameters | ({"place": self.place} if self.place else {})
        return f"Message({self.code!r}{''.join(f', {k}={values[k]!r}' for k in sorted(values))})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))


DATA_FRAME = Message("core.place.frame")
# Our words or the user's, not yet put in one language.
Words = Message | Text


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    """Word messages in this language where none is named, as when a library calls `str` on one."""
    token = _SPOKEN.set(language)
    try:
        yield
    finally:
        _SPOKEN.reset(token)


def worded(value: object, language: Language | None = None) -> str:
    """A message, or anything else that a message may hold, as text."""
    return _Wording(language or _SPOKEN.get()).format_field(_plain(value), "")


def local_number(text: str) -> str:
    """A number that is written the English way, in the language being spoken."""
    return text.translate(_number_symbols(_SPOKEN.get()))


def in_language(text: Text | None, language: Language = "en") -> str:
    """The wording in `language`, else in whichever language it was given."""
    if isinstance(text, dict):
        return text.get(language) or next(iter(text.values()), "")
    return text or ""


def languages() -> tuple[Language, ...]:
    """English, then every language that has a catalogue."""
    return _languages_in(LOCALES)


def catalogue(prefix: str, language: Language) -> dict[str, str]:
    """The wording of every code under `prefix`, by the rest of its code, placeholders unfilled."""
    entries, start = _entries(prefix.partition(".")[0], language), len(prefix) + 1
    return {c[start:]: e.forms[-1] for c, e in entries.items() if c.startswith(f"{prefix}.")}


def is_worded(code: str) -> bool:
    return code in _entries(code.partition(".")[0], "en")


def listing(items: Iterable[object], most: int = 8) -> Message:
    """The first few items in quotes, as in "'a', 'b' and 12 more"."""
    every = list(items)
    if len(every) <= most:
        return Message("core.listing", items=every)
    return Message("core.listing_cut", items=every[:most], count=len(every) - most)


def series(items: Iterable[object], most: int = 6) -> Message:
    """Items as prose, as in "a, b and c" or "a, b and 4 more"."""
    every = list(items)
    if len(every) > most + 1:
        every[most:] = [Message("core.more", count=len(every) - most)]
    return Message("core.series", items=every)


def suggestion(word: str, choices: Iterable[str]) -> Message | str:
    """A sentence, after a space, that names the nearest choice if one is near."""
    spellings = {fold(choice): choice for choice in choices}
    near = get_close_matches(fold(word), spellings, n=1, cutoff=0.7)
    return Message("core.suggestion", choice=spellings[near[0]]) if near else ""


def _plain(value: Any) -> Any:
    """Without NumPy's types or anything that is used up by reading, so that it can be saved."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str | dict) or not isinstance(value, Iterable):
        return value
    return tuple(map(_plain, value))


class _Wording(Formatter):
    def __init__(self, language: Language) -> None:
        self.language = language

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        if isinstance(value, tuple):
            return tuple(self.convert_field(item, conversion) for item in value)
        if conversion and isinstance(value, str):
            quoted = repr(value[:57] + "..." if conversion == "q" and len(value) > 60 else value)
            return quoted if self.language == "en" else self._say("core.quoted", text=quoted[1:-1])
        return value

    def format_field(self, value: Any, format_spec: str) -> str:
        if callable(getattr(value, "message", None)):
            value = value.message(format_spec)
        if isinstance(value, Message):
            return value.text(self.language)
        if isinstance(value, tuple):
            return self._joined([self.format_field(item, "") for item in value], format_spec)
        if value is None or isinstance(value, dict):
            return in_language(value, self.language)
        text = format(value, format_spec)
        if self.language == "en" or not isinstance(value, Real):
            return text
        text = text.translate(_number_symbols(self.language))
        return self._say("core.percent", number=text[:-1]) if text.endswith("%") else text

    def _joined(self, items: list[str], how: str) -> str:
        if how not in ("and", "or"):
            return (how or ", ").join(filter(None, items))
        if len(items) < 2:
            return "".join(items)
        return self._say(
            "core.and" if how == "and" else "core.or", first=items[:-1], last=items[-1]
        )

    def _say(self, code: str, **parameters: Any) -> str:
        return Message(code, **parameters).text(self.language)


class _Entry(NamedTuple):
    forms: tuple[str, ...]
    plural: Callable[[int], int]


@cache
def _entries(folder: str, language: Language) -> Mapping[str, _Entry]:
    english = ChainMap(*map(_read, _folders()[folder].glob("*.po")))
    translated = _read(LOCALES / f"{language}.po") if language in languages()[1:] else {}
    return {code: translated.get(code, entry) for code, entry in english.items()}


@cache
def _languages_in(folder: Path) -> tuple[Language, ...]:
    return ("en", *sorted(path.stem for path in folder.glob("*.po")))


@cache
def _folders() -> dict[str, Path]:
    found = (*PACKAGE.glob("*/messages.po"), *PACKAGE.glob("*/*/messages.po"))
    return {path.parent.name: path.parent for path in found}


@cache
def _read(path: Path) -> dict[str, _Entry]:
    from babel.messages.pofile import read_po

    with path.open("rb") as file:
        read = read_po(file)
    plural, entries = gettext.c2py(read.plural_expr), {}
    for message in read:
        codes, forms = (
            (x,) if isinstance(x, str) else tuple(x or ("",)) for x in (message.id, message.string)
        )
        if codes[0] and all(forms) and not message.fuzzy:
            entries[codes[0]] = _Entry(forms, plural)
    return entries


@cache
def _number_symbols(language: Language) -> dict[int, str]:
    from babel.numbers import get_decimal_symbol, get_group_symbol

    return {ord("."): get_decimal_symbol(language), ord(","): get_group_symbol(language)}
