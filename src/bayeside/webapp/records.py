"""The app's own small files, and sentences kept in every language."""

import json
import re
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bayeside.core.files import replace_file
from bayeside.core.messages import Language, Message, languages, worded

# Held while one of them is read or replaced: Windows cannot replace a file that is open.
FILES = threading.RLock()
# Saved as words and not as a code, so that a later release can still show it.
Said = dict[Language, str]
_STRAY = "reading.study_names_no_column"


def said(text: object) -> Said:
    return {language: worded(text, language) for language in languages()}


class Problem(BaseModel, frozen=True):
    """An error, with what it should be shown beside."""

    text: Said
    column: str | None = None
    options: tuple[str, ...] = ()
    # A name in the study that the file does not have.
    stray: str = ""

    @classmethod
    def each(cls, messages: Iterable[Message]) -> list["Problem"]:
        return [
            cls(
                text=said(message),
                column=message.place.column if message.place else None,
                options=tuple(OPTION.findall(message.text())),
                stray=message.parameters["name"] if message.code == _STRAY else "",
            )
            for message in messages
        ]


# How the catalogues name an option. The app shows the label of its field instead.
OPTION = re.compile(r"`?(?<![\w-])(--[a-z][a-z-]*)`?")


def read_json(path: Path) -> Any:
    with FILES:
        return json.loads(path.read_bytes())


def write_record(path: Path, record: BaseModel) -> None:
    with FILES:
        replace_file(path, record.model_dump_json(indent=1, exclude_defaults=True) + "\n")
