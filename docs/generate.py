"""Write docs/reference from the code: `python docs/generate.py`.

Commands come from `bayeside.jobs` and their help. Keys and names come from their docstrings.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import ModuleType, NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import griffe
import tomlkit
from pydantic.fields import FieldInfo

import bayeside
from bayeside.cli.app import APP
from bayeside.evidence.timeline.simulation import Simulation
from bayeside.jobs import every_job
from bayeside.jobs.declaring import Job, Option
from bayeside.model.explaining import Explanation
from bayeside.study.declarations import StudyTable, Text
from bayeside.study.study import Study, options_tables
from bayeside.validation.performance import Performance

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by docs/generate.py. Change the code, then run it. -->"
# Classes that public calls return, and that have no public name of their own.
RETURNED = (Performance, Explanation, Simulation)
# Where only some of a class's members are public, these are they.
MEMBERS = {
    "AdditiveNode": "",
    "Choice": "label patch needs_value filled lines",
    "DataError": "",
    "Discrete": "of",
    "Gaussian": "",
    "Implications": "graph critical_paths transition_variables cohesive_tree",
    "Message": "text",
    "OpenQuestions": "",
    "Performance": "n events censored observed measures",
    "Question": "message choices suggested text",
    "Results": "model report performance summary text save",
    "Review": "questions assumptions problems set_aside",
    "RiskClassifier": "fit predict_proba predict",
    "Simulation": "risk curves to_frame",
    "Structure": "parents undirected cpdag hamming_distance markov_blanket components paths_to "
    "to_networkx",
    "Study": "answered",
    "TableNode": "probabilities",
    "Term": "",
}


class Undescribed(Exception):
    """A key or a public name has no docstring."""


@cache
def _source() -> griffe.Module:
    return griffe.load("bayeside", search_paths=[Path(bayeside.__file__).parents[1]])


def _parsed(thing: Any) -> griffe.Object:
    name = getattr(thing, "__module__", None)
    path = f"{name}.{thing.__qualname__}" if name else thing.__name__
    return _source().modules_collection[path]


def described(found: griffe.Object) -> str:
    """Its docstring, with each paragraph on one line."""
    if not found.docstring:
        raise Undescribed(found.path)
    return re.sub(r"(?<!\n)\n(?!\n)", " ", found.docstring.value)


def _table(headings: str, rows: Iterable[Iterable[str]]) -> str:
    lines = [" | ".join(" ".join(c.split()).replace("|", r"\|") for c in row) for row in rows]
    rule = "|" + "---|" * (headings.count("|") + 1)
    return "\n".join([f"| {headings} |", rule, *(f"| {line} |" for line in lines)]) if lines else ""


def _link(heading: str) -> str:
    anchor = re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
    return f"[{heading}](#{anchor})"


def _quoted(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


_PLACEHOLDERS = {
    "data": "FILE", "study": "FILE", "cell": "VALUE", "integer": "N", "number": "X",
    "choice": "NAME", "flag": "",
}  # fmt: skip


def _typed(option: Option) -> str:
    if option.positional:
        return option.name.upper()
    return f"{option.flag} {_PLACEHOLDERS.get(option.kind, option.kind.upper())}".strip()


def _option_row(job: Job, option: Option) -> tuple[str, str]:
    said = [job.wording(option.name, "help").text("en")]
    if option.choices:
        said.append(f"One of {_quoted(option.choices)}.")
    if option.default is not None and option.kind != "flag":
        said.append(f"Default: `{option.default}`.")
    if option.many:
        said.append("Repeatable.")
    if option.keyword:
        said.append(f"In Python: `{option.keyword}`.")
    return _quoted(filter(None, (_typed(option), option.negative))), " ".join(said)


def commands() -> Iterator[str]:
    jobs = [APP, *every_job().values()]
    rows = {job.name: [_option_row(job, option) for option in job.every_option] for job in jobs}
    uses = Counter(row for own in rows.values() for row in own if row[0].startswith("`-"))
    shared = [row for row, count in uses.items() if count >= 3]
    yield "# Commands"
    yield (
        "`bayeside COMMAND --help --language fr` gives the same in French. A command exits with 0,"
        " with 2 for a problem in its input, or with 130 after Ctrl-C."
    )
    yield _table(
        "Command | What it does",
        ((_link(f"`{job.name}`"), job.wording("help").text("en")) for job in jobs),
    )
    yield "## Shared options"
    yield _table("Option | Meaning", sorted(shared))
    for job in jobs:
        needed = [o for o in job.options if o.required or o.positional]
        usage = (_typed(o) if o.required else f"[{_typed(o)}]" for o in needed)
        common = [row[0].split()[0].strip("`") for row in rows[job.name] if row in shared]
        yield f"## `{job.name}`"
        yield f"```text\n{' '.join(['bayeside', job.name, *usage])}\n```"
        yield _table("Option | Meaning", (row for row in rows[job.name] if row not in shared))
        yield f"[Shared options](#shared-options): {_quoted(common)}."


_VALUES = {str: "string", int: "whole number", float: "number", bool: "`true`, `false`"}


def _value(kind: Any, path: str, headings: dict[type, str]) -> str:
    """A type in words. Tables that are met for the first time are added to `headings`."""
    origin, parts = get_origin(kind), [part for part in get_args(kind) if part is not NoneType]
    if kind in (Text, Text | None):
        return "text"
    if origin is Annotated:
        return _value(parts[0], path, headings)
    if origin is Literal:
        return _quoted(parts)
    if origin in (Union, UnionType):
        return " or ".join(sorted((_value(part, path, headings) for part in parts), key=len))
    if origin is dict:
        names = f" ({_quoted(get_args(parts[0]))})" if get_origin(parts[0]) is Literal else ""
        return f"by name{names}: {_value(parts[1], f'{path}.NAME', headings)}"
    if origin is tuple and ... in parts:
        return f"list: {_value(parts[0], f'{path}[]', headings)}"
    if origin is tuple:
        return f"[{', '.join(_value(part, path, headings) for part in parts)}]"
    if issubclass(kind, StudyTable):
        table = path.replace("[]", "")
        heading = f"`[[{table}]]`" if path.endswith("[]") else f"`[{table}]`"
        if "column" in kind.model_fields and "equals" in kind.model_fields:
            heading = kind.__name__
        return _link(headings.setdefault(kind, heading))
    return _VALUES[kind]


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return " Required."
    if field.default_factory or not field.default:
        return ""
    return f" Default: `{tomlkit.item(field.default).as_string()}`."


def _keys(table: Any, headings: dict[type, str], listed: dict[str, str]) -> Iterator[str]:
    """A table's section, then those of the tables within it. `listed` says where each key is."""
    heading, parsed, before = headings[table], _parsed(table), set(headings)
    path = "" if table is Study else heading.strip("`[]") + "."
    rows, elsewhere = [], {}
    for name, field in table.model_fields.items():
        owner = next(c for c in table.__mro__ if name in c.__annotations__)
        key = _parsed(owner)[name]
        if (where := listed.setdefault(key.path, heading)) != heading:
            elsewhere.setdefault(where, []).append(name)
        else:
            value = _value(field.annotation, path + name, headings)
            rows.append((f"`{name}`", value, described(key) + _default(field)))
    if table is Study:
        for name, options in sorted(options_tables().items()):
            rows.append((f"`{name}`", _value(options, name, headings), described(_parsed(options))))
    within = [each for each in headings if each not in before]
    yield f"{'###' if path.replace('.NAME.', '.').count('.') > 1 else '##'} {heading}"
    also = (f" It takes {_quoted(names)}, as {_link(at)} does." for at, names in elsewhere.items())
    yield "" if table is Study else described(parsed) + "".join(also)
    yield _table("Key | Value | Meaning", rows)
    for each in within:
        yield from _keys(each, headings, listed)


def study_file() -> Iterator[str]:
    yield "# Keys of the study file"
    yield (
        "[The study file](../study-file.md) has an example. A *text* is a string, or"
        ' `{ en = "…", fr = "…" }`. A list of values that cells may hold also takes numbers, or one'
        " value alone. A command's option overrules the key of the same name."
    )
    yield from _keys(Study, {Study: "Top level"}, {})


def _call(name: str, found: griffe.Object) -> str:
    """As it is called: with its defaults, and without its types."""
    function = found.members.get("__init__") if found.is_class else found
    if not isinstance(function, griffe.Function):
        return name
    typed: list[str] = []
    for parameter in (p for p in function.parameters if p.name not in ("self", "cls")):
        kind = parameter.kind.name
        if kind == "keyword_only" and not any(each[0] == "*" for each in typed):
            typed.append("*")
        stars = {"var_positional": "*", "var_keyword": "**"}.get(kind, "")
        default = f"={parameter.default}" if parameter.default and not stars else ""
        typed.append(stars + parameter.name + default)
    returns = "" if found.is_class or str(function.returns) == "None" else f" -> {function.returns}"
    return f"{name}({', '.join(typed)}){returns}"


def _name(thing: Any, made_by_users: bool = True) -> Iterator[str]:
    found = _parsed(thing)
    yield f"### `{found.name}`"
    if (call := _call(found.name, found)) != found.name and made_by_users:
        yield f"`{call}`"
    yield described(found)
    if found.is_class:
        every = " ".join(name for name in found.members if not name.startswith("_"))
        members = (found[name] for name in MEMBERS.get(found.name, every).split())
        yield _table("Member | Meaning", ((f"`{_call(m.name, m)}`", described(m)) for m in members))


def _module(module: ModuleType) -> Iterator[str]:
    things = [getattr(module, name) for name in sorted(module.__all__)]
    yield f"## `{module.__name__}`"
    yield described(_parsed(module))
    # A union, such as `Node`, is described by its classes.
    named = [thing for thing in things if not isinstance(thing, ModuleType | UnionType)]
    for thing in sorted(named, key=lambda each: isinstance(each, type)):
        given = isinstance(thing, type) and module is bayeside
        yield from _name(thing, not given or thing is bayeside.RiskClassifier)
    for thing in RETURNED if module is bayeside else ():
        yield from _name(thing, made_by_users=False)
    for thing in (each for each in things if isinstance(each, ModuleType)):
        yield from _module(thing)


def python() -> Iterator[str]:
    yield "# Python names"
    yield (
        "[From Python](../python.md) has examples. A job's keywords mean what the options of its"
        " [command](commands.md) do. Names that the manual does not mention may change."
    )
    yield from _module(bayeside)


def pages() -> dict[str, str]:
    parts = {"commands.md": commands(), "study-file.md": study_file(), "python.md": python()}
    return {name: "\n\n".join(filter(None, [NOTICE, *each])) + "\n" for name, each in parts.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        (FOLDER / page).write_text(text, encoding="utf-8", newline="\n")
