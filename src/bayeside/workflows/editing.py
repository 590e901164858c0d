"""Changing a study file for someone who never sees it. Its comments and order are kept."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from bayeside.core.errors import DataError, refuse
from bayeside.core.files import replace_file
from bayeside.core.messages import Message, Place
from bayeside.core.questions import Choice, Patch
from bayeside.core.user_files import encoding_of
from bayeside.reading.study_file import validated
from bayeside.study import Study
from bayeside.study.study import patch_into

Tables = MutableMapping[str, Any]
Edit = Callable[[Tables], None]

_ANSWER = Place(Message("workflows.your_answer"))
_PLAINLY = {
    "reading.invalid_key": "workflows.answer_should",
    "reading.invalid_value": "workflows.answer_should",
    "reading.invalid_table": "workflows.answer_problem",
}


class Change(NamedTuple):
    """One key's value before and after. None is an absent key."""

    keys: Sequence[str]
    old: Any
    new: Any


def edit_study(path: Path, *edits: Edit) -> list[Change]:
    """Make the edits together, or none if the study would be invalid. Gives the last's changes."""
    content = path.read_bytes() if path.exists() else b""
    document = tomlkit.parse(content.decode(encoding_of(content, path.name)))
    for edit in edits:
        before = document.unwrap()
        edit(document)
    text = tomlkit.dumps(document)
    after = tomlkit.parse(text).unwrap()
    _check(after)
    replace_file(path, text)
    return list(changes(before, after))


def patching(patch: Patch) -> Edit:
    return lambda tables: patch_into(tables, patch)


def setting(keys: Sequence[str], value: Any) -> Edit:
    """Replace one key's value. None removes it, with any table that it leaves empty."""

    def edit(tables: Tables) -> None:
        first, *rest = keys
        if not rest and value is not None:
            tables[first] = value
        elif first not in tables:
            if value is not None:
                inner: Tables = {}
                setting(rest, value)(inner)
                tables[first] = inner
        elif rest:
            setting(rest, value)(tables[first])
            if not tables[first]:
                del tables[first]
        else:
            del tables[first]

    return edit


def undoing(made: Sequence[Change]) -> Edit:
    """Take back these changes, and keep whatever has been added to the same lists since."""

    def edit(tables: Tables) -> None:
        for keys, old, new in made:
            now: Any = tables
            for key in keys:
                now = now.get(key) if isinstance(now, Mapping) else None
            if isinstance(now, list) and isinstance(new, list) and isinstance(old, list | None):
                kept = [item for item in now if item in (old or ()) or item not in new]
                old = [*kept, *(item for item in old or () if item not in [*new, *kept])] or None
            setting(keys, old)(tables)

    return edit


def changes(old: Any, new: Any, keys: tuple[str, ...] = ()) -> Iterator[Change]:
    """Where two studies, as nested tables, differ."""
    if old == new:
        return
    if isinstance(old, Mapping | None) and isinstance(new, Mapping | None):
        old, new = old or {}, new or {}
        for key in {**old, **new}:
            yield from changes(old.get(key), new.get(key), (*keys, key))
    else:
        yield Change(keys, old, new)


def completed(choice: Choice, typed: str) -> Choice:
    """The choice with a typed value in its blank, if a study can hold that."""
    if not typed:
        raise DataError(Message("workflows.value_needed"))
    try:
        filled = choice.filled(float(typed.replace(",", ".")))
        _check(filled.patch)
    except ValueError:
        filled = choice.filled(typed)
        _check(filled.patch)
    return filled


def _check(declared: Mapping[str, Any]) -> None:
    """In words for someone who has typed a value, and has never seen the key that it went to."""
    try:
        validated(Study, declared, _ANSWER)
    except DataError as error:
        refuse(
            Message(_PLAINLY[fault.code], problem=fault.parameters["problem"])
            if fault.code in _PLAINLY
            else fault
            for fault in error.messages
        )
