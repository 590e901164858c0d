"""How common each factor is, and which go together: the tables that feed the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import listing
from bayeside.evidence.literature.options import FactorOptions, LiteratureOptions
from bayeside.evidence.literature.overlaps import sex_named
from bayeside.evidence.literature.reading.effects import Effects, Result
from bayeside.evidence.literature.reading.factors import UNDECLARED, key
from bayeside.network import TableNode
from bayeside.study import BINARY, Study
from bayeside.study.syntax import toml_key

Origin = Literal["cohort", "study file", "counts", "assumed"]

# A cohort speaks for a factor only if this many of its patients have it recorded.
FEWEST_RECORDED = 30
# How many patients a frequency is worth: declared, counted elsewhere (at most), or assumed.
# However large the studies, their patients are not yours.
DECLARED_WORTH = 200.0
COUNTED_WORTH = 20.0
ASSUMED_WORTH = 5.0
# Where nothing is known of a factor but its name, its odds against the reference.
ASSUMED_ODDS = 0.25


@dataclass(frozen=True, eq=False)
class Frequencies:
    """A table for each factor, and where it came from."""

    tables: tuple[TableNode, ...]
    origins: Mapping[str, Origin]


def frequencies(
    effects: Effects, study: Study, prevalence: float, cohort: pd.DataFrame | None
) -> Frequencies:
    """From the cohort, else the study file, else the studies' counts, else by assumption."""
    linked = {} if cohort is None else _from_cohort(cohort, list(effects.states), study)
    tables, origins = [], {}
    for name, states in effects.states.items():
        origin: Origin
        declared = _declared(
            name, states, LiteratureOptions.of(study).factors.get(name, UNDECLARED)
        )
        results = [r for r in (*effects.results, *effects.uninformative) if r.factor == name]
        if name in linked:
            origin, counts = "cohort", linked[name].counts
        elif declared is not None:
            origin, counts = "study file", DECLARED_WORTH * declared
        elif (counted := _counted(results, states, prevalence)) is not None:
            origin, counts = "counts", counted
        else:
            sexed = sex_named(name) or all(map(sex_named, states))
            odds = np.array([1.0, *[1.0 if sexed else ASSUMED_ODDS] * (len(states) - 1)])
            origin, counts = "assumed", ASSUMED_WORTH * odds / odds.sum()
        tables.append(
            TableNode(name, states, linked[name].parents if name in linked else (), counts)
        )
        origins[name] = origin
    return Frequencies(tuple(tables), origins)


def _from_cohort(cohort: pd.DataFrame, factors: list[str], study: Study) -> dict[str, TableNode]:
    from bayeside.fitting.input_network import input_tables
    from bayeside.fitting.sample import Sample

    names = [name for name in factors if name in cohort and cohort[name].count() >= FEWEST_RECORDED]
    if not names:
        raise DataError(
            f"The cohort has none of the factors ({listing(factors)}) recorded for "
            f"{FEWEST_RECORDED} patients or more. Give a larger one, or leave out --cohort."
        )
    return {node.name: node for node in input_tables(Sample.of(cohort, names, study), study)}


def _declared(name: str, states: tuple[str, ...], declared: FactorOptions) -> Floats | None:
    if not declared.frequency and not declared.frequencies:
        return None
    given = {key(level): share for level, share in declared.frequencies.items()}
    if declared.frequency and len(states) == 2:
        given = {key(states[1]): declared.frequency}
    shares = [given.pop(key(state), np.nan) for state in states[1:]]
    rest = 1 - sum(shares)
    if not rest > 1e-9 or abs(given.pop(key(states[0]), rest) - rest) > 0.02 or given:
        raise DataError(
            f"Under [literature.factors.{toml_key(name)}] in the study file, give "
            + (
                "frequency = the share of patients who have it."
                if states == BINARY
                else f"frequencies for just {listing(states[1:], 20)}, leaving some patients for "
                f"the reference, {states[0]!r}."
            )
        )
    return np.array([rest, *shares])


def _counted(
    results: Sequence[Result], states: tuple[str, ...], prevalence: float
) -> Floats | None:
    """Dirichlet counts from 2×2 tables, if every level has some.

    A case-control study chooses how many of its patients had the event. So shares are taken
    among those with and those without it, and then mixed at the model's own prevalence.
    """
    mix, odds, worth = np.array([prevalence, 1 - prevalence]), [np.ones(2)], COUNTED_WORTH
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
        worth = min(worth, sizes.sum(), mean * (1 - mean) / scatter)
    return max(worth, ASSUMED_WORTH) * (np.array(odds) / np.sum(odds, axis=0)) @ mix
