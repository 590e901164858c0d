"""The study: all the domain knowledge that a user gives. It is data, never code."""

from collections.abc import Mapping, MutableMapping
from copy import deepcopy
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticKnownError

from bayeside.core.errors import DataError
from bayeside.core.messages import Language, Message, in_language
from bayeside.core.questions import Choice, Patch
from bayeside.study.declarations import Cells, Derived, StudyTable, Text, Variable
from bayeside.study.kinds import evidence_module, evidence_modules
from bayeside.study.layout import Exclusion, Layout
from bayeside.study.outcomes import PLACEMENTS, OutcomeDeclaration, moved
from bayeside.study.risk_bands import RiskBands
from bayeside.study.updating import UpdateOptions

_UNDECLARED = Variable()


class Arcs(StudyTable):
    """(parent, child) pairs that the network must or must not have."""

    required: tuple[tuple[str, str], ...] = ()
    """Arcs to keep, each as `["parent", "child"]`."""
    forbidden: tuple[tuple[str, str], ...] = ()
    """Arcs never to draw, written in the same way."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        for parent, child in set(self.required) & set(self.forbidden):
            raise DataError(Message("study.arc_contradiction", parent=parent, child=child))
        parents = {child: [p for p, c in self.required if c == child] for _, child in self.required}
        _topological_order(parents, "study.arc_cycle")
        return self


class EvidenceOptions(StudyTable):
    """A kind's own table: the subclass in `evidence/<kind>/options.py`, under `[<kind>]`."""

    @classmethod
    def kind(cls) -> str:
        return cls.__module__.split(".")[-2]

    @classmethod
    def of(cls, study: "Study") -> Self:
        return (study.model_extra or {}).get(cls.kind()) or cls()


def options_tables() -> dict[str, type[EvidenceOptions]]:
    """Each kind's class of options, by the name of its table."""
    for kind in evidence_modules("options"):
        evidence_module(kind, "options")
    return {cls.kind(): cls for cls in EvidenceOptions.__subclasses__()}


def _as_options(keyed: tuple[str, Any]) -> EvidenceOptions:
    if (table := options_tables().get(keyed[0])) is None:
        raise PydanticKnownError("extra_forbidden")
    return table.model_validate(keyed[1])


class Study(StudyTable):
    """The contents of `study.toml`, as keywords. Every key is optional."""

    format: Literal[1] = 1
    """The version of these keys."""
    title: Text | None = None
    """The model's name."""
    population: Text | None = None
    """Who the model is for. Without it, each output says that its authors have not stated this."""
    credit: Text | None = None
    """Shown under reports and calculators."""
    missing: Cells = ()
    """Codes that mean "not measured" in every column."""
    file: Layout = Field(default_factory=Layout)
    """How the file is laid out."""
    rename: dict[str, str] = Field(default_factory=dict)
    """`"name in the file" = "name to use"`. The second of two like headings is `NAME (2)`."""
    exclude: tuple[Exclusion, ...] = ()
    """Rows to leave out."""
    variables: dict[str, Variable] = Field(default_factory=dict)
    """What each column holds."""
    derived: dict[str, Derived] = Field(default_factory=dict)
    """Variables worked out from others."""
    outcomes: dict[str, OutcomeDeclaration] = Field(default_factory=dict)
    """What is predicted."""
    risk_bands: RiskBands = ()
    """The team's advice at each level of risk."""
    arcs: Arcs = Field(default_factory=Arcs)
    """Arcs that the network must or must not have."""
    update: UpdateOptions = Field(default_factory=UpdateOptions)
    """Which columns may join a saved model."""

    # Each kind of evidence has a table of its own, such as `[cohort]`.
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[Any, AfterValidator(_as_options)]] = Field(init=False)

    @property
    def only_outcome(self) -> str | None:
        return next(iter(self.outcomes)) if len(self.outcomes) == 1 else None

    def variable(self, name: str) -> Variable:
        """The declarations for `name`, which may be none."""
        return self.variables.get(name, _UNDECLARED)

    def labels(self, name: str) -> Text:
        """What to call a variable or an outcome, in each language that the study gives."""
        declared = self.outcomes[name].label if name in self.outcomes else None
        return declared or self.variable(name).label or name

    def label(self, name: str, language: Language = "en") -> str:
        return in_language(self.labels(name), language) or name

    def level_labels(self, name: str, level: str) -> Text:
        return self.variable(name).level_labels.get(level) or level

    def level_label(self, name: str, level: str, language: Language = "en") -> str:
        return in_language(self.level_labels(name, level), language) or level

    def ingredients(self, name: str) -> set[str]:
        """Every variable that `name` is derived from, at any remove."""
        direct = set(self.derived[name].ingredients) - {name} if name in self.derived else set()
        return direct.union(*map(self.ingredients, direct))

    def tier(self, name: str) -> int:
        """Arcs never point to an earlier tier. Unless declared: baseline 0, and later 1."""
        declared = self.variable(name)
        if declared.tier is not None:
            return declared.tier
        return max([int(declared.known == "later"), *map(self.tier, self.ingredients(name))])

    def overlaid(self, other: "Study") -> "Study":
        """This study with `other`'s declarations laid over it, key by key."""
        mine, theirs = self.model_dump(exclude_defaults=True), other.model_dump(exclude_unset=True)
        # A rule is replaced whole: half of one and half of another would mean neither.
        derived = mine.pop("derived", {}) | theirs.pop("derived", {})
        # Values keep their placements unless they are moved, but a named event is the whole event.
        for name, said in theirs.get("outcomes", {}).items():
            event = {"event": said["event"]} if said.get("event") else {}
            lists = moved(mine.get("outcomes", {}).get(name, {}), said) | event
            theirs["outcomes"][name] = _without_placements(said) | lists
        return Study.model_validate(_merged(mine, theirs) | {"derived": derived})

    def for_model(self) -> "Study":
        """What a model keeps. Exclusions may name patients, and layout belongs to one file."""
        # What is unsaid stays so, or it would erase the study that this one is laid over.
        said = self.model_fields_set - {"exclude", "file"}
        kept = {name: value for name, value in self if name in said}
        kept["variables"] = {
            name: declared.model_copy(update={"written_in": None})
            if declared.written_in
            else declared
            for name, declared in self.variables.items()
        }
        return Study(**{name: value for name, value in kept.items() if not _is_default(value)})

    def answered(self, *choices: Choice) -> "Study":
        """This study with the patch of each choice."""
        return self.patched(*(choice.patch for choice in choices))

    def patched(self, *patches: Patch) -> "Study":
        declared = self.model_dump(exclude_unset=True)
        for patch in patches:
            patch_into(declared, patch)
        return Study.model_validate(declared)

    def with_outcome(self, name: str, declared: OutcomeDeclaration) -> "Study":
        if declared == self.outcomes.get(name, OutcomeDeclaration()):
            return self
        return self.model_copy(update={"outcomes": self.outcomes | {name: declared}})

    def with_options(self, options: EvidenceOptions) -> "Study":
        return self.model_copy(update={options.kind(): options})

    def derivation_order(self) -> list[str]:
        """Derived variables, each after its ingredients. Bands may replace their own column."""
        needs = {name: set(rule.ingredients) - {name} for name, rule in self.derived.items()}
        order = _topological_order({n: sorted(v) for n, v in needs.items()}, "study.derived_cycle")
        return [name for name in order if name in self.derived]

    @model_validator(mode="before")
    @classmethod
    def _keyed(cls, given: Any) -> Any:
        # The validator of an extra table is not told its key.
        if not isinstance(given, dict):
            return given
        return {k: value if k in cls.model_fields else (k, value) for k, value in given.items()}

    @model_validator(mode="after")
    def _derivable(self) -> Self:
        self.derivation_order()
        return self


def _is_default(table: object) -> bool:
    return isinstance(table, EvidenceOptions) and table == type(table)()


def patch_into(tables: MutableMapping[str, Any], patch: Patch, at: tuple[str, ...] = ()) -> None:
    """A list of missing-value codes or of exclusions grows, and a value of an outcome moves from
    one placement to another. Anything else is replaced. `at` is the path to `tables`.
    """
    if len(at) == 2 and at[0] == "outcomes":
        patch = _without_placements(patch) | moved(tables, patch)
    for key, value in patch.items():
        if isinstance(value, Mapping) and isinstance(tables.get(key), MutableMapping):
            patch_into(tables[key], value, (*at, key))
        elif key in ("missing", "exclude") and isinstance(value, list | tuple) and key in tables:
            old = tables[key] if isinstance(tables[key], list | tuple) else [tables[key]]
            tables[key] = [*old, *(item for item in value if item not in old)]
        else:
            tables[key] = deepcopy(value)


def _without_placements(declared: Patch) -> dict[str, Any]:
    return {key: value for key, value in declared.items() if key not in PLACEMENTS}


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = {
        key: _merged(under[key], value)
        for key, value in over.items()
        if isinstance(value, dict) and isinstance(under.get(key), dict)
    }
    return under | over | both


def _topological_order(parents: dict[str, list[str]], code: str) -> list[str]:
    try:
        return list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        raise DataError(Message(code, cycle=error.args[1])) from None
