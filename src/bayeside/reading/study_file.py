"""Loading `study.toml`."""

import tomllib
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from bayeside.core.errors import DataError, refuse
from bayeside.core.files import encoding_of, file_errors
from bayeside.core.messages import listing, suggestion
from bayeside.reading.limits import check_size
from bayeside.study import Study
from bayeside.study.study import options_tables
from bayeside.study.syntax import toml_key

_PLAINLY = {
    "tuple_type": "should be a list in square brackets",
    "dict_type": "should be a table of keys",
    "model_type": "should be a table of keys",
    "string_type": "should be text in quotes",
    "float_parsing": "should be a number",
    "float_type": "should be a number",
    "int_parsing": "should be a whole number",
    "bool_parsing": "should be true or false",
    "missing": "is needed",
}


def load_study(source: str | PathLike[str] | Study | None) -> Study:
    """The study in a TOML file. No file is a study that declares nothing."""
    if source is None or isinstance(source, Study):
        return source or Study()
    if not isinstance(source, str | PathLike):
        raise DataError(
            f"Give a study file's path or a bayeside.Study(...), not this {type(source).__name__}."
        )
    path = Path(source)
    with file_errors(path):
        check_size(path.name, path.stat().st_size)
        content = path.read_bytes()
    try:
        declared = tomllib.loads(content.decode(encoding_of(content, path.name)))
    except DataError:
        raise DataError(
            f"{path.name} is not a study file, which is plain text. `bayeside init` drafts one."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise DataError(
            f"{path.name} is not valid TOML: {error}. Text goes in straight quotes, decimals take "
            'a point, and a name with spaces or accents is quoted, as in [variables."âge"].'
        ) from None
    known = Study.model_fields["format"].default
    if isinstance(version := declared.get("format"), int) and version > known:
        raise DataError(
            f"{path.name} has format {version}, from a newer Bayeside; this one reads format "
            f"{known}. Upgrade Bayeside."
        )
    try:
        return Study.model_validate(declared)
    except ValidationError as error:
        refuse(f"{path.name}: {_explain(fault)}" for fault in error.errors())
        raise


def _explain(fault: Mapping[str, Any]) -> str:
    # Pydantic adds the branch of a union, such as "str" or "dict[...]", to a location.
    place = [part for part in fault["loc"] if part != "str" and "[" not in str(part)]
    if fault["type"] == "extra_forbidden":
        keys = _keys_at(place[:-1])
        section = f" under [{_dotted(place[:-1])}]" if place[:-1] else ""
        hint = suggestion(str(place[-1]), keys) or f" The keys here are {listing(keys, 30)}."
        return f"unknown key {place[-1]!r}{section}.{hint}"
    if fault["type"] == "value_error":
        return f"{_dotted(place)}{': ' if place else ''}{fault['ctx']['error']}."
    complaint = _PLAINLY.get(fault["type"]) or fault["msg"].removeprefix("Input ").replace(
        "Tuple", ""
    )
    given = f", not {fault['input']!r}" if isinstance(fault["input"], str | int | float) else ""
    return f"{_dotted(place)} {complaint.strip()}{given}."


def _dotted(place: list[str | int]) -> str:
    parts = (
        f" (item {part + 1})" if isinstance(part, int) else f".{toml_key(part)}" for part in place
    )
    return "".join(parts).removeprefix(".")


def _keys_at(place: list[str | int]) -> list[str]:
    keys: dict[str, Any] = {name: f.annotation for name, f in Study.model_fields.items()}
    keys, chosen_by_user = keys | options_tables(), False
    for part in map(str, place):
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
