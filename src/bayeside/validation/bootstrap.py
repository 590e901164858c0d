"""Rebuilding the whole model on resamples: its optimism, and how stable it is.

Harrell, Lee and Mark (1996), Statistics in Medicine 15:361-387.
Riley and Collins (2023), Biometrical Journal 65:2200302.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core import parallel
from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.messages import Message
from bayeside.model import RiskModel
from bayeside.model.outcome import Outcome
from bayeside.model.rows import Rows
from bayeside.study import BINARY
from bayeside.validation.calibration import brier
from bayeside.validation.censoring import Observed, Weighted
from bayeside.validation.cohort_table import quartiles
from bayeside.validation.discrimination import auc_value
from bayeside.validation.resampling import resampled
from bayeside.validation.robustness import Learn

# Not the calibration slope: it runs off to infinity on resamples that a model all but separates.
CORRECTED = ("auc", "brier")
FEWEST_PER_BAND, MOST_BANDS = 10, 20
_SHARES = (0.025, 0.5, 0.975)


@dataclass(frozen=True)
class Contrast:
    """An input at `value` against at `reference`: measurements, or the numbers of levels."""

    name: str
    value: float
    reference: float


@dataclass(frozen=True, eq=False)
class Stability:
    """Summaries for one outcome. None holds a patient's own risk."""

    # By measure: apparent, optimism, corrected.
    optimism: pd.DataFrame
    # By contrast: the odds ratio, its percentile interval, and how often it kept its direction.
    effects: pd.DataFrame
    # By band of risk: how the same patients' risks varied from refit to refit.
    instability: pd.DataFrame
    # Over all patients and refits: the mean change in risk, and the share that cross the cut-off.
    risk_change: float
    reclassified: float


@dataclass(frozen=True, eq=False)
class Refits:
    outcomes: Mapping[str, Stability]
    # The share of refits that joined each pair, either way round; and that used each input.
    links: Mapping[frozenset[str], float]
    inputs: Mapping[str, float]


class _Original(NamedTuple):
    """What every resample is drawn from, and judged on. The mappings are by outcome."""

    learn: Learn
    patients: Rows
    rows: Integers
    group: Integers
    asked: Mapping[str, list[Contrast]]
    weighted: Mapping[str, Weighted]


class _Refit(NamedTuple):
    optimism: Floats
    effects: Floats
    risks: Floats


def refit(
    learn: Learn,
    model: RiskModel,
    frame: pd.DataFrame,
    rows: Integers,
    cutoffs: Mapping[str, float],
    *,
    resamples: int,
    group: Integers | None = None,
    seed: int = 0,
    jobs: int = 1,
) -> Refits:
    """Optimism is the mean, over resamples, of a refit's measure on its resample minus on `frame`.

    `model` is `learn(frame)`. A `group` is drawn whole. The patients at `rows` are followed.
    """
    asked = {name: contrasts(model, frame, name) for name in cutoffs}
    seeds = parallel.seeds(seed, resamples)
    weighted = {name: Weighted.of(Outcome.from_frame(frame, name)) for name in cutoffs}
    group = np.arange(len(frame)) if group is None else group
    shared = _Original(learn, Rows(frame), rows, group, asked, weighted)
    results = parallel.spread(
        _refit, shared, seeds, jobs=jobs, label=Message("core.stage.bootstrap")
    )
    outcomes = {}
    for name, cutoff in cutoffs.items():
        parts = map(np.array, zip(*(found[name] for found, _, _ in results), strict=True))
        optimism, effects, risks = parts
        own = model.risks(frame, name)
        outcomes[name] = Stability(
            _optimism(_measured(weighted[name], own), optimism),
            _effects(asked[name], log_odds_ratios(model, name, asked[name]), effects),
            _instability(own[rows], risks, cutoff),
            float(np.abs(risks - own[rows]).mean()),
            float(((risks >= cutoff) != (own[rows] >= cutoff)).mean()),
        )
    links = Counter(frozenset(arc) for _, arcs, _ in results for arc in arcs)
    inputs = Counter(name for _, _, names in results for name in names)
    return Refits(
        outcomes,
        {pair: count / resamples for pair, count in links.items()},
        {name: count / resamples for name, count in inputs.items()},
    )


def _refit(
    shared: _Original, seed: np.random.SeedSequence
) -> tuple[dict[str, _Refit], Sequence[tuple[str, str]], Sequence[str]]:
    learn, patients, rows, group, asked, weighted = shared
    drawn = resampled(group, np.random.default_rng(seed))
    model, found = learn(patients.take(drawn)), {}
    for name, wanted in asked.items():
        outcome, risks = patients.outcome(name), model.risks(patients, name)
        optimism = _measured(outcome[drawn], risks[drawn]) - _measured(weighted[name], risks)
        found[name] = _Refit(optimism, log_odds_ratios(model, name, wanted), risks[rows])
    return found, model.network.edges, list(model.inputs)


def _measured(outcome: Observed, risks: Floats) -> Floats:
    seen = Weighted.of(outcome)
    return np.array([auc_value(seen, risks), brier(seen, risks).value])


def _optimism(apparent: Floats, optimism: Floats) -> pd.DataFrame:
    # A resample with no event has no AUC, and is skipped for that measure.
    mean = pd.DataFrame(optimism).mean().to_numpy()
    figures = {"apparent": apparent, "optimism": mean, "corrected": apparent - mean}
    return pd.DataFrame({"measure": CORRECTED, **figures})


def _effects(asked: Sequence[Contrast], own: Floats, refitted: Floats) -> pd.DataFrame:
    low, _, high = np.exp(np.quantile(refitted, _SHARES, axis=0))
    table = pd.DataFrame(asked, columns=["name", "value", "reference"]).assign(
        odds_ratio=np.exp(own),
        low=low,
        high=high,
        same_direction=(np.sign(refitted) == np.sign(own)).mean(axis=0),
    )
    return table.iloc[np.argsort(-np.abs(own), kind="stable")].reset_index(drop=True)


def _instability(own: Floats, risks: Floats, cutoff: float) -> pd.DataFrame:
    rows = []
    for members in _bands(own):
        centre, refitted = own[members], risks[:, members]
        change, crossed = refitted - centre, (refitted >= cutoff) != (centre >= cutoff)
        # Each patient's own range, averaged, so that the band's width adds nothing to it.
        reach = np.quantile(refitted, _SHARES, axis=0).mean(axis=1)
        rows.append((members.sum(), centre.mean(), *reach, np.abs(change).mean(), crossed.mean()))
    columns = ["n", "risk", "low", "median", "high", "risk_change", "reclassified"]
    return pd.DataFrame(rows, columns=columns)


def _bands(risks: Floats) -> list[Flags]:
    """Patients in order of risk, in runs of equal size: a few ties cannot make a small one."""
    count = int(np.clip(len(risks) // FEWEST_PER_BAND, 1, MOST_BANDS))
    runs = np.array_split(np.argsort(risks, kind="stable"), count)
    return [np.isin(np.arange(len(risks)), run) for run in runs]


def contrasts(model: RiskModel, frame: pd.DataFrame, outcome: str) -> list[Contrast]:
    """Upper against lower quartile; yes against no; or each level against the commonest."""
    found = []
    for name in model.target(outcome).evidence:
        column, known = model.inputs[name], frame[name].dropna()
        if column.levels:
            counts = np.bincount(known.cat.codes, minlength=len(column.levels))
            usual = 0 if column.levels == BINARY else int(counts.argmax())
            found += [
                Contrast(name, n, usual) for n in np.flatnonzero(counts).tolist() if n != usual
            ]
        elif column.usual:
            low, _, high = np.clip(quartiles(known.to_numpy()), *column.usual).tolist()
            low, high = (low, high) if low < high else column.usual
            found += [Contrast(name, high, low)] * (low < high)
    return found


def log_odds_ratios(model: RiskModel, outcome: str, asked: Sequence[Contrast]) -> Floats:
    """With the other inputs held fixed or, for a table, unknown. Zero for an input not used."""
    evidence = set(model.target(outcome).evidence)
    used = [at for at, contrast in enumerate(asked) if contrast.name in evidence]
    ratios, values = np.zeros(len(asked)), [(asked[at].value, asked[at].reference) for at in used]
    if columns := [model.inputs[asked[at].name] for at in used]:
        pairs = zip(columns, values, strict=True)
        codes = np.array(
            [[x if c.levels else bisect_right(c.cuts, x) for x in xs] for c, xs in pairs]
        )
        names = [column.name for column in columns]
        ratios[used] = model.plan(outcome).log_odds_ratios(names, codes, np.array(values))
    return ratios
