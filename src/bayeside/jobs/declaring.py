"""A job and its options. Their labels and help are in the catalogue, under their names."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import bayeside
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, is_worded, languages

# What is read, what is written, what is found in the data, and plain values.
Kind = Literal[
    "data", "model", "study", "folder", "file", "column", "cell",
    "text", "integer", "number", "flag", "choice",
]  # fmt: skip
Values = Mapping[str, Any]

PATHS = ("data", "model", "study", "folder", "file")
_TYPES = {"integer": int, "number": float, "flag": bool} | dict.fromkeys(PATHS, Path)


@dataclass(frozen=True)
class Option:
    name: str
    kind: Kind
    required: bool = False
    positional: bool = False
    many: bool = False
    default: Any = None
    choices: tuple[str, ...] = ()
    # The least and greatest value that a number may have.
    bounds: tuple[float, float] = (-math.inf, math.inf)
    # The Python call's name for it, where that is another.
    keyword: str = ""
    # The command line's flag that turns it off, or empties it.
    negative: str = ""
    # Where the app asks for it: beside the data, under "More options", or nowhere.
    asked: Literal["first", "later", "never"] = "later"
    # For a file that the Python call takes in its study: the table and key that name it.
    study_key: tuple[str, str] | None = None

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    @property
    def item_type(self) -> Any:
        return Literal[self.choices] if self.choices else _TYPES.get(self.kind, str)

    def check(self, value: Any) -> None:
        low, high = self.bounds
        if self.kind in ("integer", "number") and not low <= value <= high:
            if math.isinf(high):
                raise DataError(Message("jobs.too_low", option=self.flag, low=low))
            raise DataError(Message("jobs.out_of_bounds", option=self.flag, low=low, high=high))

    def arguments(self, value: Any) -> Iterator[str]:
        """As it is typed in a command."""
        if value is None or value == self.default:
            return
        if self.negative and not value:
            yield self.negative
        elif self.kind == "flag":
            yield from [self.flag] * value
        else:
            for text in map(str, value if self.many else [value]):
                if self.positional:
                    yield text
                else:
                    yield from [f"{self.flag}={text}"] if text[:1] == "-" else [self.flag, text]


@dataclass(frozen=True)
class Job:
    name: str
    options: tuple[Option, ...]
    # By default, the public function of the same name.
    call: Callable[..., Any] | None = None
    # How the app offers it: to start a project, as the next step for a model, or by a screen of
    # its own. Lower ranks come first.
    offered: Literal["start", "next", "own"] = "own"
    rank: int = 0
    # Whether its data hold patients, whose columns can be reviewed one by one.
    reads_patients: bool = False
    # Keywords of the Python call that give the same model, and a first verdict much sooner.
    first_look: tuple[str, ...] = ()
    # Where `out` is a file and not a folder: the name that the app gives it.
    file_name: Callable[[Values], str] | None = None

    @property
    def every_option(self) -> tuple[Option, ...]:
        return (*self.options, LANGUAGE)

    def option(self, name: str) -> Option | None:
        return next((option for option in self.every_option if option.name == name), None)

    def wording(self, *parts: str) -> Message:
        """The job's own wording of an option, or else the one that jobs share."""
        own = ".".join(("jobs", self.name, *parts))
        return Message(own if is_worded(own) else ".".join(("jobs", "option", *parts)))

    def run(self, values: Values, **overruling: Any) -> Any:
        call = self.call or getattr(bayeside, self.name)
        positional, keywords = [], {}
        if patch := self.study_patch(values):
            from bayeside.reading import load_study

            values = {**values, "study": load_study(values.get("study")).patched(patch)}
        for option in (option for option in self.every_option if not option.study_key):
            if (value := values.get(option.name)) is not None:
                option.check(value)
            elif (value := option.default) is None and not option.positional:
                continue
            if option.positional:
                positional.append(value)
            else:
                keywords[option.keyword or option.name] = value
        if "language" not in inspect.signature(call).parameters:
            del keywords["language"]
        address = keywords.pop("cluster", None)
        with bayeside.cluster(address) if address else nullcontext():
            return call(*positional, **(keywords | overruling))

    def study_patch(self, values: Values) -> dict[str, dict[str, str]]:
        patch: dict[str, dict[str, str]] = {}
        for option in self.options:
            if option.study_key and (path := values.get(option.name)):
                table, key = option.study_key
                patch.setdefault(table, {})[key] = str(Path(path).absolute())
        return patch

    def command(self, values: Values) -> list[str]:
        typed = (text for o in self.every_option for text in o.arguments(values.get(o.name)))
        return ["bayeside", self.name, *typed]


FILE = Option("file", "data", required=True, positional=True, asked="first")
MODEL = Option("model", "model", required=True, positional=True, asked="never")
OUTCOMES = Option("outcome", "column", required=True, many=True, asked="first")
# The app has each of the outcome's values placed instead.
EVENTS = Option("event", "cell", many=True, asked="never")
FOLLOW_UP = (
    Option("time", "column"),
    Option("start", "column"),
    Option("horizon", "text", many=True),
    # The app has each of the outcome's values placed instead.
    Option("competing", "cell", many=True, asked="never"),
)
PATIENTS = Option("patients", "data")
SITE = Option("site", "column")
AT = Option("at", "text")
PREVALENCE = Option("prevalence", "number", bounds=(0, 1))
DICTIONARY = Option("dictionary", "data", study_key=("file", "dictionary"))
STUDY = Option("study", "study", asked="never")
OUT = Option("out", "folder", required=True, asked="never")
OUT_FILE = Option("out", "file", required=True, asked="never")
ACCEPT = Option("accept", "flag", default=False, asked="never")
LANGUAGE = Option("language", "choice", default="en", choices=languages(), asked="never")
# How a job that builds or checks a model goes about it.
RUN = (
    Option("seed", "integer", default=0, bounds=(0, math.inf)),
    Option("jobs", "integer", default=-1, bounds=(-1, math.inf), asked="never"),
    Option("quick", "flag", default=False),
    ACCEPT,
    Option("cluster", "text", asked="never"),
    Option("figures", "choice", many=True, choices=("pdf", "png")),
)
