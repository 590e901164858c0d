"""A cursor over the words and punctuation of a BIF or NET file."""

import re
from collections.abc import Iterator

from bayeside.core.errors import DataError
from bayeside.core.messages import quoted

STRING = r'"(?:[^"\\]|\\.?)*+"?'


class Tokens:
    """`current` is the next token, and is empty at the end. Strings keep their quotes."""

    def __init__(self, text: str, comment: str, token: str) -> None:
        self._text = text
        self._matches = (m for m in re.finditer(f"{comment}|({STRING}|{token})", text) if m[1])
        self.current, self._position = "", 0
        self.take()

    def take(self) -> str:
        taken, match = self.current, next(self._matches, None)
        self.current = match[1] if match else ""
        self._position = match.start() if match else len(self._text)
        return taken

    def accept(self, token: str) -> bool:
        return self.current == token and bool(self.take())

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(repr(token))

    def until(self, closer: str) -> list[str]:
        """The tokens before `closer`, which is taken too. They must lie in one statement."""
        found = []
        while self.current != closer:
            if self.current in ("", ";", "{", "}"):
                raise self.unexpected(repr(closer))
            found.append(self.take())
        self.take()
        return found

    def block(self) -> Iterator[str]:
        """The first token of each statement, up to the closing brace. The caller takes the rest."""
        while not self.accept("}"):
            if not self.current:
                raise self.unexpected("'}'")
            if not self.accept(";"):
                yield self.take()

    def unexpected(self, wanted: str) -> DataError:
        line = self._text.count("\n", 0, self._position) + 1
        found = quoted(self.current) if self.current else "the end of the file"
        return DataError(f"Line {line} has {found} where {wanted} should be.")


def unquoted(token: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", token[1:-1]) if token.startswith('"') else token
