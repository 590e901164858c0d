"""How common the outcome and each factor are, and which factors go together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Text, listing
from bayeside.core.questions import BLANK, Choice, Question, ask
from bayeside.evidence.literature.options import FactorOptions, LiteratureOptions
from bayeside.evidence.literature.overlaps import sex_named
from bayeside.evidence.literature.reading.effects import Effects, PublishedRatio
from bayeside.evidence.literature.reading.factors import UNDECLARED, key
from bayeside.model.discount import effect_deviation
from bayeside.network import TableNode
from bayeside.study import BINARY, Study
from bayeside.study.syntax import toml_key

Origin = Literal["cohort", "study file", "counts", "assumed"]

# A cohort speaks for a factor only if this many of its patients have it recorded.
FEWEST_RECORDED = 30
# A frequency's Dirichlet sample size: declared, counted elsewhere (at most), or assumed.
# However large the studies, their patients are not yours.
DECLARED_SIZE = 200.0
COUNTED_SIZE = 20.0
ASSUMED_SIZE = 5.0
# Where nothing is known of a factor but its name, its odds against the reference.
ASSUMED_ODDS = 0.25
RAREST = 1e-5
# The standard deviation, from one setting to another, of a shift that the log-odds of all harmful
# factors share. `benchmarks/discount.py` measures it.
CASE_MIX_SPREAD = 1.0
# Reading goes on under this, while the prevalence is being asked for.
PROVISIONAL_PREVALENCE = 0.2
# The post-COVID score as published.
PAPER_INTERCEPTS = {"wild type or Alpha": -9.056, "Delta": -9.532, "Omicron": -10.717}
PAPER_PREVALENCES = (0.25, 0.17, 0.06)


@dataclass(frozen=True, eq=False)
class Frequencies:
    """A table for each factor, and where it came from."""

    tables: tuple[TableNode, ...]
    origins: Mapping[str, Origin]

    @property
    def not_local(self) -> list[TableNode]:
        return [node for node in self.tables if self.origins[node.name] in ("counts", "assumed")]


def frequencies(
    effects: Effects, study: Study, prevalence: float, cohort: pd.DataFrame | None
) -> Frequencies:
    """From the cohort, else the study file, else the studies' counts, else by assumption."""
    linked = {} if cohort is None else _from_cohort(cohort, list(effects.states), study)
    tables, origins, factors = [], {}, LiteratureOptions.of(study).factors
    for name, states in effects.states.items():
        origin: Origin
        declared = _declared(name, states, factors.get(name, UNDECLARED), study)
        results = [r for r in (*effects.results, *effects.uninformative) if r.factor == name]
        if name in linked:
            origin, counts = "cohort", linked[name].counts
        elif declared is not None:
            origin, counts = "study file", DECLARED_SIZE * declared
        elif (counted := _counted(results, states, prevalence)) is not None:
            origin, counts = "counts", counted
        else:
            sexed = sex_named(name) or all(map(sex_named, states))
            odds = np.array([1.0, *[1.0 if sexed else ASSUMED_ODDS] * (len(states) - 1)])
            origin, counts = "assumed", ASSUMED_SIZE * odds / odds.sum()
        parents = linked[name].parents if name in linked else ()
        tables.append(TableNode(name, states, parents, counts))
        origins[name] = origin
    return Frequencies(tuple(tables), origins)


def ask_frequencies(found: Frequencies, study: Study) -> None:
    """For each share that is not local: the one in use is the suggestion, and the run goes on."""
    for node in found.not_local:
        if LiteratureOptions.of(study).factors.get(node.name, UNDECLARED).frequency_unknown:
            continue
        origin = found.origins[node.name]
        for level, share in zip(node.states[1:], node.probabilities[1:].tolist(), strict=True):
            finding = _finding(node.name, node.states, level, study)
            keep = Choice(
                Message("literature.choice.keep_share", share=share),
                {"literature": {"factors": {node.name: {"frequency_unknown": True}}}},
            )
            what = Message(f"literature.ask_share.{origin}", finding=finding, share=share)
            choices = (keep, _own_share(node.name, node.states, level))
            ask(Question(what, choices, keep, blocks=False))


def _finding(name: str, states: tuple[str, ...], level: str, study: Study) -> Message | Text:
    if states == BINARY:
        return study.labels(name)
    labels = {"factor": study.labels(name), "level": study.level_labels(name, level)}
    return Message("literature.factor_level", None, **labels)


def _own_share(name: str, states: tuple[str, ...], level: str) -> Choice:
    given = {"frequency": BLANK} if len(states) == 2 else {"frequencies": {level: BLANK}}
    return Choice(
        Message("literature.choice.own_share"), {"literature": {"factors": {name: given}}}
    )


def case_mix_variance(factors: Iterable[tuple[Floats, Floats]]) -> float:
    """Of the intercept, from factors whose frequencies are not local, as (effects, shares).

    Sicker patients have more of every factor at once, so the errors add up and do not cancel.
    A unit shift in the log-odds of a yes/no factor moves the mean log-odds by |weight| p (1 − p).
    """
    moves = (effect_deviation(e, shares) ** 2 / np.ptp(e) for e, shares in factors if np.ptp(e))
    return float(CASE_MIX_SPREAD * sum(moves)) ** 2


def _from_cohort(cohort: pd.DataFrame, factors: list[str], study: Study) -> dict[str, TableNode]:
    from bayeside.fitting.input_network import input_tables
    from bayeside.fitting.sample import Sample

    names = [name for name in factors if name in cohort and cohort[name].count() >= FEWEST_RECORDED]
    if not names:
        wanted, limit = listing(factors), FEWEST_RECORDED
        raise DataError(Message("literature.cohort_lacks_factors", factors=wanted, limit=limit))
    return {node.name: node for node in input_tables(Sample.of(cohort, names, study), study)}


def _declared(
    name: str, states: tuple[str, ...], declared: FactorOptions, study: Study
) -> Floats | None:
    if not declared.frequency and not declared.frequencies:
        return None
    given = {key(level): share for level, share in declared.frequencies.items()}
    if declared.frequency and len(states) == 2:
        given = {key(states[1]): declared.frequency}
    shares = [given.pop(key(state), np.nan) for state in states[1:]]
    lacking = [state for state, share in zip(states[1:], shares, strict=True) if np.isnan(share)]
    if lacking and given.keys() <= {key(states[0])} and not declared.frequency and states != BINARY:
        for level in lacking:
            what = Message(
                "literature.ask_share.rest", finding=_finding(name, states, level, study)
            )
            ask(Question(what, (_own_share(name, states, level),)))
        return None
    rest = 1 - sum(shares)
    if not rest > 1e-9 or abs(given.pop(key(states[0]), rest) - rest) > 0.02 or given:
        if states == BINARY:
            raise DataError(Message("literature.give_frequency", key=toml_key(name)))
        wanted = {"levels": listing(states[1:], 20), "reference": states[0]}
        raise DataError(Message("literature.give_frequencies", None, key=toml_key(name), **wanted))
    return np.array([rest, *shares])


def _counted(
    results: Sequence[PublishedRatio], states: tuple[str, ...], prevalence: float
) -> Floats | None:
    """Dirichlet counts from 2×2 tables, if every level has some.

    A case-control study chooses how many of its patients had the event. So shares are taken
    among those with and those without it, and then mixed at the model's own prevalence.
    """
    mix, odds, size = np.array([prevalence, 1 - prevalence]), [np.ones(2)], COUNTED_SIZE
    for level in states[1:]:
        tables = np.array([r.counts for r in results if r.level == level and r.counts])
        if not len(tables):
            return None
        exposed, unexposed = tables[:, :2], tables[:, 2:]
        odds.append((exposed.sum(axis=0) + 0.5) / (unexposed.sum(axis=0) + 0.5))
        # Studies that disagree say less about the next population than their size suggests.
        each, sizes = ((exposed + 0.5) / (exposed + unexposed + 1)) @ mix, tables.sum(axis=1)
        mean = np.average(each, weights=sizes)
        scatter = max(np.average((each - mean) ** 2, weights=sizes), 1e-12)
        size = min(size, sizes.sum(), mean * (1 - mean) / scatter)
    return max(size, ASSUMED_SIZE) * (np.array(odds) / np.sum(odds, axis=0)) @ mix


@dataclass(frozen=True, eq=False)
class Baselines:
    """The outcome's prevalence in each setting. With one setting, there is no table."""

    table: TableNode | None
    prevalences: Floats
    # Of each prevalence's log-odds.
    variances: Floats

    @property
    def overall(self) -> float:
        shares = None if self.table is None else self.table.probabilities
        return float(np.average(self.prevalences, weights=shares))


def baselines(options: LiteratureOptions, prevalence: float | None) -> Baselines:
    """A prevalence p that was counted from e events has log-odds of variance 1 / (e (1 − p))."""
    if options.scale == "paper":
        if prevalence is not None or options.prevalence or options.settings:
            progress.note(Message("literature.paper_baselines"))
        names, shares = tuple(PAPER_INTERCEPTS), np.ones(3)
        given: list[float | None] = list(PAPER_PREVALENCES)
    else:
        usual = options.prevalence if prevalence is None else prevalence
        settings = options.settings.values()
        if prevalence is not None and settings and all(s.prevalence for s in settings):
            progress.note(Message("literature.prevalence_unused"))
        names, shares = tuple(options.settings), np.array([s.share for s in settings])
        given = [setting.prevalence or usual for setting in settings] or [usual]
    prevalences = np.array([_checked(value) for value in given])
    counts = DECLARED_SIZE * shares / (shares.sum() or 1)
    table = TableNode(options.setting, names, (), counts) if names else None
    return Baselines(table, prevalences, 1 / (options.prevalence_events * (1 - prevalences)))


def _checked(prevalence: float | None) -> float:
    if prevalence is None:
        own = Choice(Message("literature.choice.own_share"), {"literature": {"prevalence": BLANK}})
        ask(Question(Message("literature.no_prevalence"), (own,)))
        return PROVISIONAL_PREVALENCE
    if not RAREST <= prevalence <= 1 - RAREST:
        as_share = Message("literature.as_share", percent=prevalence, share=prevalence / 100)
        hint = as_share if 1 <= prevalence < 100 else None
        figures = {"prevalence": prevalence, "low": RAREST, "high": 1 - RAREST}
        raise DataError(Message("literature.prevalence_range", None, hint=hint, **figures))
    return prevalence
