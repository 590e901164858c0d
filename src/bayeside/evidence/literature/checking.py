"""A score against patients' outcomes, band by band. Nothing is refitted."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.logistic import expit, logit
from bayeside.evidence.literature.score import patients_scores
from bayeside.model import RiskModel
from bayeside.model.outcome import Outcome
from bayeside.model.pooled import Pooled
from bayeside.network.plan import Evaluation
from bayeside.validation import calibration
from bayeside.validation.calibration import FEWEST_PER_BAND
from bayeside.validation.decisions import proportion
from bayeside.validation.performance import Performance, assess
from bayeside.validation.resampling import Scored

MOST_BANDS = 7
DRAWS = 200


@dataclass(frozen=True, eq=False)
class Checked:
    """How one set of weights fared."""

    performance: Performance
    bands: pd.DataFrame
    grouped: calibration.ChiSquare
    johnson: calibration.Johnson


def check(
    model: RiskModel, pooled: Pooled, prepared: pd.DataFrame, outcome: Outcome, seed: int
) -> tuple[Checked, Checked]:
    """The model as it stands, then with the fixed-effect weights, over the same bands."""
    prepared, outcome = prepared[outcome.known], outcome[outcome.known]
    scores = patients_scores(model, pooled, prepared)
    bands = calibration.score_bands(
        scores, int(np.clip(len(scores) // FEWEST_PER_BAND, 1, MOST_BANDS))
    )
    node = replace(pooled.fixed_effect, name=model.target().name)
    fixed = replace(model, network=model.network.replacing([node]))
    first, second = (_checked(m, prepared, outcome, scores, bands, seed) for m in (model, fixed))
    return first, second


def _checked(
    model: RiskModel,
    prepared: pd.DataFrame,
    outcome: Outcome,
    scores: Floats,
    bands: Integers,
    seed: int,
) -> Checked:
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
    return Checked(
        assess(plan.node.name, Scored.of(outcome, risk, model.cutoff()), "external"),
        table,
        calibration.grouped_chi_square(outcome.y, risk, bands),
        calibration.johnson_chi_square(outcome.y, drawn_risks, generator),
    )
