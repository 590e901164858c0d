"""Loading `study.toml`, and drafting one from a register."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from bayeside.core import progress
from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import Language, Message, Place, catalogue, listing, suggestion
from bayeside.core.user_files import encoding_of, file_errors
from bayeside.reading.cells import FEWEST_TO_NAME
from bayeside.reading.kinds import Kind
from bayeside.reading.limits import check_size
from bayeside.reading.opening import Source, read_table
from bayeside.reading.privacy import Census
from bayeside.reading.rare import of_patients, patients_of, patients_with
from bayeside.reading.screening import reason_to_set_aside
from bayeside.reading.table import Table
from bayeside.study import Study, disclosure
from bayeside.study.study import options_tables
from bayeside.study.syntax import toml_key, toml_text

Declared = TypeVar("Declared", bound=BaseModel)

_MOST_CODES = 12
# Each note lists the columns that have one of these comments in the draft.
_NOTES = {
    "reading.draft.see_set_aside": {"reading.draft.set_aside"},
    "reading.draft.see_codes": {"reading.draft.maybe_codes", "reading.draft.codes"},
    "reading.draft.see_to_mend": {"reading.draft.to_mend"},
}


def load_study(source: str | PathLike[str] | Study | None) -> Study:
    """The study in a TOML file. No file is a study that declares nothing."""
    if source is None or isinstance(source, Study):
        return source or Study()
    if not isinstance(source, str | PathLike):
        raise DataError(Message("reading.not_a_study", given=type(source).__name__))
    path = Path(source)
    place = Place(path.name)
    with file_errors(path):
        check_size(path.name, path.stat().st_size)
        content = path.read_bytes()
    try:
        declared = tomllib.loads(content.decode(encoding_of(content, path.name)))
    except DataError:
        raise DataError(Message("reading.study_not_text", place)) from None
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise DataError(Message("reading.study_not_toml", place, cause=str(error))) from None
    known = Study.model_fields["format"].default
    if isinstance(version := declared.get("format"), int) and version > known:
        raise DataError(Message("reading.study_newer", place, version=version, known=known))
    return validated(Study, declared, place)


def validated(table: type[Declared], declared: Mapping[str, Any], place: Place) -> Declared:
    """A study or one of its tables, or else all that is wrong with it in the study's terms."""
    try:
        return table.model_validate(declared)
    except ValidationError as error:
        refuse(_explain(place, fault) for fault in error.errors())
        raise


def _explain(place: Place, fault: Mapping[str, Any]) -> Message:
    """One of pydantic's errors, in the study file's terms."""
    # Pydantic adds the branch of a union, such as "str" or "dict[...]", to a location.
    path = [part for part in fault["loc"] if part != "str" and "[" not in str(part)]
    kind, context, given = fault["type"], fault.get("ctx", {}), fault["input"]
    if kind == "extra_forbidden":
        *table, key = path
        keys = _keys_at(table)
        hint = suggestion(str(key), keys) or Message("reading.keys_here", keys=listing(keys, 30))
        code = "reading.unknown_key_under" if table else "reading.unknown_key"
        return Message(code, place, key=key, table=_dotted(table), hint=hint)
    if kind == "value_error":
        error = context["error"]
        messages = error.messages if isinstance(error, DataError) else str(error)
        code = "reading.invalid_table" if path else "reading.invalid_study"
        return Message(code, place, key=_dotted(path), problem=messages)
    if kind == "literal_error":
        context = {"expected": re.split(", | or ", context["expected"])}
    # The rarer faults keep pydantic's own words.
    problem = fault["msg"].removeprefix("Input ").replace("Tuple", "").strip()
    if f"fault.{kind}" in catalogue("reading", "en"):
        problem = Message(f"reading.fault.{kind}", **context)
    if not isinstance(given, str | int | float):
        return Message("reading.invalid_key", place, key=_dotted(path), problem=problem)
    return Message("reading.invalid_value", place, key=_dotted(path), problem=problem, given=given)


def _dotted(path: list[str | int]) -> Message | str:
    """A key with the tables above it, as in "exclude (item 2).rows"."""
    if len(path) < 2:
        return toml_key(str(path[0])) if path else ""
    *table, last = path
    if isinstance(last, int):
        return Message("reading.key_item", table=_dotted(table), number=last + 1)
    return Message("reading.key_in_table", table=_dotted(table), key=toml_key(last))


def _keys_at(path: list[str | int]) -> list[str]:
    keys: dict[str, Any] = {name: f.annotation for name, f in Study.model_fields.items()}
    keys, chosen_by_user = keys | options_tables(), False
    for part in map(str, path):
        if not chosen_by_user and part in keys:
            chosen_by_user = getattr(keys[part], "__origin__", None) is dict
            if section := next(_sections(keys[part]), None):
                keys = {f.alias or name: f.annotation for name, f in section.model_fields.items()}
        else:
            chosen_by_user = False
    return list(keys)


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections(argument)


def draft_study(source: Source, language: Language = "en") -> str:
    """Commented TOML that changes no result until it is edited, and holds no patient's row.

    What the user must look at is also added to the notes of `source`, if that is a `Table`.
    """
    table = read_table(source)
    with disclosure.recording() as record:
        of_patients(table)
        census = Census(record)
        comments = {name: _comments(table, name, census) for name in table.columns}
    for note, codes in _NOTES.items():
        if marked := [name for name, said in comments.items() if codes & {m.code for m in said}]:
            table.note(Message(note, table.where(), columns=listing(marked, 30)))
    lines = [Message("reading.draft.opening").text(language)]
    for name, said in comments.items():
        label = table.label(name)
        lines.append(f"[variables.{toml_key(name)}]")
        lines.append(f"label = {toml_text(label)}" if label else f"# label = {toml_text(name)}")
        lines += [
            *(f"# {line}" for comment in said for line in comment.text(language).split("\n")),
            "",
        ]
    return "\n".join(lines)


def _comments(table: Table, name: str, census: Census) -> list[Message]:
    kind = table.kind(name)
    try:
        if reason := reason_to_set_aside(table, name):
            return [Message("reading.draft.set_aside", reason=reason)]
        return list(_describe(table, table.typed(name), kind))
    except DataError as error:
        for problem in error.messages:
            progress.note(problem)
        return [Message("reading.draft.to_mend", problem=census.message(m)) for m in error.messages]


def _describe(table: Table, column: pd.Series, kind: Kind) -> Iterator[Message]:
    yield Message(f"reading.draft.kind.{kind}", missing=column.isna().mean())
    counts = column.value_counts(sort=False).sort_index()
    if kind == "number":
        if len(counts) <= _MOST_CODES and not np.any(counts.index % 1):
            yield Message("reading.draft.maybe_codes", count=len(counts))
        yield Message("reading.draft.measurement_keys")
    elif kind == "category":
        patients = patients_with(column.array.codes, patients_of(table), len(counts))
        common = list(map(toml_text, column.cat.categories[patients >= FEWEST_TO_NAME]))
        if rare := len(counts) - len(common):
            values = [*common, Message("reading.draft.rare", count=rare)]
            yield Message("reading.draft.values", values=values)
        else:
            yield Message("reading.draft.levels", levels=common)
        if common and all(level.isdigit() for level in counts.index):
            yield Message("reading.draft.codes", blanks=[f'{level} = ""' for level in common])
