"""A panel's answers, and collecting them one cell at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from bayeside.core.arrays import Floats, Integers, freeze
from bayeside.core.errors import DataError, LimitError, Problems
from bayeside.core.messages import Message, Place
from bayeside.core.questions import Choice, Question, ask
from bayeside.evidence.experts.options import ExpertsOptions
from bayeside.reading.names import Names, study_names
from bayeside.reading.words import name_key, quantity, word
from bayeside.study import Study

MOST_FACTORS = 100
MOST_EXPERTS = 200

# Columns of a panel's arrays: how many have the outcome; then, for each factor in turn, how
# many of those with it and of those without it show the factor.
PRIOR, WITH, WITHOUT = 0, slice(1, None, 2), slice(2, None, 2)


class Item(NamedTuple):
    among: Literal["all", "with", "without"]
    factor: str = ""

    def wording(self, outcome: str) -> Message:
        return Message(f"experts.item.{self.among}", outcome=outcome, factor=self.factor)


def questions(factors: tuple[str, ...]) -> list[Item]:
    """What each column of a panel's arrays answers."""
    pairs = ((Item("with", name), Item("without", name)) for name in factors)
    return [Item("all"), *(question for pair in pairs for question in pair)]


@dataclass(frozen=True, eq=False)
class Panel:
    """Answers shaped (expert, question). NaN is a skipped question."""

    outcome: str
    experts: tuple[str, ...]
    factors: tuple[str, ...]
    # The share of patients that was named, and how many patients it was out of.
    shares: Floats
    out_of: Floats
    # The file's word for not having the outcome, and its descriptions by name.
    otherwise: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Message, ...] = ()

    def __post_init__(self) -> None:
        freeze(self, "shares", "out_of")

    @property
    def answered(self) -> Integers:
        """How many experts answered each question."""
        return np.isfinite(self.shares).sum(axis=0)


def count_of(text: str, out_of: float = np.inf) -> float | None:
    """A number of patients, typed as 7, 6,5 or 7/10. Anything else is None."""
    read = quantity(word(text))
    if not read or read.at_limit or read.unit not in ("", f"/{out_of:g}"):
        return None
    value = read.with_comma if read.with_point is None else read.with_point
    return value if value is not None and 0 <= value <= out_of else None


def choice(label: Message, **options: object) -> Choice:
    return Choice(label, {"experts": options})


class PanelBuilder:
    """Gathers answers, and every problem with them, into a `Panel`."""

    def __init__(self, source: Place, outcome: str, study: Study) -> None:
        self.source, self.study, self.problems = source, study, Problems()
        self.outcome = study_names([outcome], study)[0]
        self.options = ExpertsOptions.of(study)
        self.labels: dict[str, str] = {}
        self._experts: dict[str, str] = {}
        self._factors: dict[str, str] = {}
        self._typed: dict[str, list[float]] = {}
        self._answers: dict[tuple[str, Item], tuple[float, float]] = {}

    def factor(self, name: str, label: str = "") -> str:
        """Declare a factor, and give the one spelling that it goes by."""
        spellings = self.options.spellings
        name = spellings.get(Names(spellings).find(study_names([name], self.study)[0]) or "", name)
        if (key := name_key(name)) not in self._factors:
            self._factors[key] = study_names([name], self.study)[0]
            if len(self._factors) > MOST_FACTORS:
                raise LimitError(
                    Message("experts.too_many_factors", self.source, limit=MOST_FACTORS)
                )
            if key == name_key(self.outcome):
                self.problems.add(Message("experts.outcome_is_factor", self.source, name=name))
        if label:
            self.labels.setdefault(self._factors[key], label)
        return self._factors[key]

    def answer(
        self,
        place: Place,
        expert: str,
        question: Item,
        text: str,
        out_of: float = 10,
        *,
        complement: bool = False,
    ) -> None:
        expert = self._experts.setdefault(name_key(expert), expert)
        if len(self._experts) > MOST_EXPERTS:
            raise LimitError(Message("experts.too_many_experts", self.source, limit=MOST_EXPERTS))
        asked = {"item": question.wording(self.outcome), "expert": expert}
        most = 1 if self.options.probabilities.get(expert) else out_of
        if (count := count_of(text, most)) is None:
            self.problems.add(Message("experts.bad_answer", place, text=text, out_of=most, **asked))
            return
        self._typed.setdefault(expert, []).append(count if out_of > 1 else np.inf)
        share = (most - count if complement else count) / most
        if abs(self._answers.setdefault((expert, question), (share, out_of))[0] - share) > 1e-9:
            self.problems.add(Message("experts.two_answers", place, **asked))

    def panel(self, notes: tuple[Message, ...], otherwise: str = "") -> Panel:
        self.problems.refuse()
        experts, factors = tuple(self._experts.values()), tuple(self._factors.values())
        if not experts:
            raise DataError(Message("experts.no_answers", self.source))
        skipped, asked = (np.nan, np.nan), questions(factors)
        found = [[self._answers.get((name, q), skipped) for q in asked] for name in experts]
        shares, out_of = np.moveaxis(np.array(found), 2, 0)
        for expert, counts in self._typed.items():
            fractions = [count for count in counts if 0 < count < 1]
            if fractions and max(counts) <= 1 and expert not in self.options.probabilities:
                yes, no = (
                    choice(
                        Message(f"experts.choice.{code}"), probabilities={expert: code == "shares"}
                    )
                    for code in ("shares", "counts")
                )
                what = Message(
                    "experts.probabilities", self.source, expert=expert, example=fractions[0]
                )
                ask(Question(what, (yes, no)))
        if np.isnan(shares[:, PRIOR]).all():
            item = asked[PRIOR].wording(self.outcome)
            self.problems.add(Message("experts.no_prior", self.source, item=item))
        self.problems.refuse()
        return Panel(self.outcome, experts, factors, shares, out_of, otherwise, self.labels, notes)
