"""The composite score: each patient's, its distribution, and its validation band by band."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.logistic import expit, logit
from bayeside.model import RiskModel
from bayeside.model.outcome import Outcome
from bayeside.model.pooled import Pooled
from bayeside.network.plan import Evaluation
from bayeside.network.tables import Tables
from bayeside.validation import calibration
from bayeside.validation.calibration import FEWEST_PER_BAND
from bayeside.validation.decisions import proportion
from bayeside.validation.performance import Performance, assess
from bayeside.validation.resampling import Scored

# Shares below this are rounding error of the Fourier transform.
NEGLIGIBLE = 1e-12
MOST_BANDS = 7
DRAWS = 200


@dataclass(frozen=True, eq=False)
class ScoreDistribution:
    """The share of patients at each whole score that occurs, lowest first."""

    scores: Integers
    shares: Floats

    def percentiles(self, percents: Floats | Integers) -> Integers:
        """The lowest score that at least this percentage of patients do not exceed."""
        return self.scores[np.searchsorted(self.shares.cumsum(), percents / 100 - 1e-9)]


def distribution(
    model: RiskModel, pooled: Pooled, *, equally_likely: bool = False
) -> ScoreDistribution:
    """Exact for whole points, from the score's characteristic function: no profile is listed."""
    tables = model.plan().tables
    if equally_likely:
        tables = Tables(
            [replace(n, parents=(), counts=np.ones(len(n.states))) for n in tables.nodes]
        )
    points = np.rint(_by_slot(tables, pooled))
    lowest, highest = (int(sum(end(points[s]) for s in tables.slots)) for end in (min, max))
    scores = np.arange(lowest, highest + 1)
    unknown = np.full((len(tables.nodes), 1), -1)
    # The first lane is the whole probability. Of the second, take the real and imaginary parts.
    parts, waves = np.array([[0, 1], [0, -1j]]), []
    for frequency in 2 * np.pi * np.fft.rfftfreq(len(scores)):
        factors = np.exp(-1j * np.outer(points, [0, frequency]))
        waves.append(complex(*tables.expectations(unknown, unknown < 0, factors, parts).means[0]))
    shares = np.fft.irfft(waves, len(scores))[scores % len(scores)]
    occurs = shares > NEGLIGIBLE
    return ScoreDistribution(scores[occurs], shares[occurs] / shares[occurs].sum())


def patients_scores(model: RiskModel, pooled: Pooled, prepared: pd.DataFrame) -> Floats:
    """An unknown factor adds the points to be expected of a patient with the known ones."""
    tables = model.plan().tables
    return tables.marginals(model.findings(prepared)[0]) @ _by_slot(tables, pooled)


def _by_slot(tables: Tables, pooled: Pooled) -> Floats:
    return np.concatenate([pooled.points.get(n.name, (0.0,) * len(n.states)) for n in tables.nodes])


@dataclass(frozen=True, eq=False)
class ScoreValidation:
    """Performance and goodness of fit of one set of weights. Nothing is refitted."""

    performance: Performance
    bands: pd.DataFrame
    grouped: calibration.ChiSquare
    johnson: calibration.Johnson


def validate_score(
    model: RiskModel, prepared: pd.DataFrame, outcome: Outcome, seed: int
) -> tuple[ScoreValidation, ScoreValidation]:
    """The model as it stands, then with the fixed-effect weights, over the same bands."""
    pooled = model.pooled
    assert pooled
    prepared, outcome = prepared[outcome.known], outcome[outcome.known]
    scores = patients_scores(model, pooled, prepared)
    count = int(np.clip(len(scores) // FEWEST_PER_BAND, 1, MOST_BANDS))
    bands = calibration.score_bands(scores, count)
    node = replace(pooled.fixed_effect, name=model.target().name)
    fixed = model.with_nodes([node])
    first, second = (_validated(m, prepared, outcome, scores, bands, seed) for m in (model, fixed))
    return first, second


def _validated(
    model: RiskModel,
    prepared: pd.DataFrame,
    outcome: Outcome,
    scores: Floats,
    bands: Integers,
    seed: int,
) -> ScoreValidation:
    plan, generator = model.plan().additive, np.random.default_rng(seed)
    blocks = [found[:3] for _, found in model.evaluations(prepared)]
    risk, gradient, table_variance = map(np.concatenate, zip(*blocks, strict=True))

    # A band's mean risk moves with the parameters as its patients' risks do, on average.
    sizes, events = np.bincount(bands), np.bincount(bands, outcome.y).astype(int)
    mean = np.bincount(bands, risk) / sizes
    share = risk * (1 - risk) / (sizes * mean * (1 - mean)).clip(1e-15)[bands]
    slopes = np.column_stack([np.bincount(bands, share * column) for column in gradient.T])
    spread = np.bincount(bands, share * np.sqrt(table_variance)).astype(float)
    together = Evaluation(mean, slopes.astype(float), spread**2, np.zeros(0), np.zeros(0))
    seen = [proportion(*pair) for pair in zip(events.tolist(), sizes.tolist(), strict=True)]
    table = pd.Series(scores).groupby(bands).agg(score_from="min", score_to="max", score="mean")
    table = table.assign(n=sizes, events=events, predicted=mean)
    table[["observed", "observed_low", "observed_high"]] = [(e.value, e.low, e.high) for e in seen]
    table["low"], table["high"] = plan.interval(together)
    table["predictive_low"], table["predictive_high"] = plan.interval(together, new_setting=True)

    moments, log_odds = plan.node.moments, logit(risk)
    offset = moments.mean - plan.node.weights
    draws = generator.multivariate_normal(offset, moments.covariance, DRAWS, check_valid="ignore")
    drawn_risks = (expit(log_odds + gradient @ draw) for draw in draws)
    return ScoreValidation(
        assess(plan.node.name, Scored.of(outcome, risk, model.cutoff()), "external"),
        table,
        calibration.grouped_chi_square(outcome.y, risk, bands),
        calibration.johnson_chi_square(outcome.y, drawn_risks, generator),
    )
