"""What follow-up shows beyond the status at the horizon: concordance, and observed curves."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.model.outcome import Outcome
from bayeside.validation.calibration import risk_bands
from bayeside.validation.censoring import Observed, ReverseKaplanMeier, Weighted
from bayeside.validation.decisions import observed_risk
from bayeside.validation.discrimination import UNKNOWN, Estimate
from bayeside.validation.resampling import Scored, design_effect

MOST_GROUPS, FEWEST_PER_GROUP = 3, 30
# Between two times for which a figure is given, none or at least this many patients change it.
FEWEST_PER_STEP = 3
STEPS_PER_TICK = 4


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Summaries on a grid of round times, so that none is a patient's own."""

    horizon: float
    # Patients who were followed to the horizon with no event, and who had a competing one.
    reached: int
    competing: int
    concordance: Estimate
    # By group of rising risk: n, events, predicted, and observed with low and high.
    groups: pd.DataFrame
    # By group and time: observed, low and high.
    curves: pd.DataFrame
    # By group and time: at_risk, which is missing where it would single out a patient.
    at_risk: pd.DataFrame


def follow_up(scored: Scored) -> FollowUp | None:
    """None without a horizon."""
    outcome, risk = scored.outcome, scored.risks.mean(axis=0)
    if (horizon := outcome.horizon) is None or not math.isfinite(horizon):
        return None
    found = Estimate.mean_of([concordance(scored.weighted, each) for each in scored.risks])
    count = int(np.clip(len(outcome) // FEWEST_PER_GROUP, 1, MOST_GROUPS))
    band, ticks = risk_bands(risk, count), round_times(horizon)
    groups, curves, at_risk = [], [], []
    for number, members in enumerate((band == each for each in np.unique(band)), 1):
        own = outcome[members]
        predicted = np.average(risk[members], weights=own.weight)
        counts = {"group": number, "n": len(own), "events": own.counts[0]}
        groups.append({**counts, "predicted": predicted, **_observed(own, horizon)})
        curves += [{"group": number, "time": t, **_observed(own, t)} for t in _times(own, ticks)]
        gone = np.searchsorted(np.sort(own.time), ticks)
        left = pd.Series(len(own) - gone, dtype="Int64").where(_publishable(gone))
        at_risk.append(pd.DataFrame({"group": number, "time": ticks, "at_risk": left}))
    seen = outcome.at_horizon
    free = seen.known & ~seen.event
    return FollowUp(
        horizon,
        reached=int((free & (seen.time >= horizon)).sum()),
        competing=int((free & (seen.time < horizon)).sum()),
        concordance=found.widened(design_effect(outcome.group)).clipped(),
        groups=pd.DataFrame(groups),
        curves=pd.DataFrame(curves),
        at_risk=pd.concat(at_risk, ignore_index=True),
    )


def round_times(horizon: float) -> Floats:
    """From 0 to the horizon, in equal steps that are as round as can be."""

    def digits(count: int) -> int:
        # Days may be shown as months or years.
        steps = (horizon / count / days for days in (1, 365.25 / 12, 365.25))
        return min(len(f"{step:.6e}".split("e")[0].rstrip("0")) for step in steps)

    return np.linspace(0, horizon, min((5, 4, 6, 3, 7), key=digits) + 1).round(6)


def _observed(outcome: Outcome, time: float) -> dict[str, float]:
    found = observed_risk(outcome.at(time)) if time else Estimate(0.0, 0.0, 0.0)
    return {"observed": found.value, "low": found.low, "high": found.high}


def _times(outcome: Outcome, ticks: Floats) -> Floats:
    """Where a curve is drawn."""
    grid = np.linspace(0, ticks[-1], STEPS_PER_TICK * (len(ticks) - 1) + 1).round(6)
    events = np.searchsorted(np.sort(outcome.time[outcome.event]), grid, "right")
    return grid[_publishable(np.append(0, events[1:]))]


def _publishable(totals: Integers) -> Flags:
    """Which of these running totals to give: the first, the last, and those that hide patients."""
    kept, last = np.ones(len(totals), bool), totals[0]
    for place in range(1, len(totals) - 1):
        steps = totals[place] - last, totals[-1] - totals[place]
        kept[place] = not any(0 < step < FEWEST_PER_STEP for step in steps)
        last = totals[place] if kept[place] else last
    return kept


def concordance(outcome: Observed, score: Floats) -> Estimate:
    """P(a patient with the event by the horizon outranks one who has it later, or never).

    Pairs are weighted for censoring: Uno and others (2011), Statistics in Medicine 30:1105-1117.
    A competing event means never: Wolbers and others (2014), Biostatistics 15:526-539. The
    variance is that of a ratio of U-statistics, with the censoring weights taken as known.
    """
    weighted = Weighted.of(outcome)
    seen, cases = weighted.seen, weighted.cases
    if not cases.any() or not weighted.controls.any():
        return UNKNOWN
    # At one time, an event comes before any other end of follow-up.
    steps = 2 * np.unique(seen.time, return_inverse=True)[1] + ~cases
    own, never = weighted.weight * cases, weighted.weight * weighted.controls
    twice = own.copy()
    twice[cases] /= (weighted.censoring or ReverseKaplanMeier.of(seen)).before(seen.time[cases])

    def pairs(ranks: Integers) -> Floats:
        """The weight of each row's concordant pairs, whichever member of them it is."""
        upside_down = ranks.max() - ranks
        return np.asarray(
            twice * _earlier_and_lower(-steps, ranks, seen.weight)
            + seen.weight * _earlier_and_lower(steps, upside_down, twice)
            + own * _earlier_and_lower(steps, ranks, never)
            + never * _earlier_and_lower(-steps, upside_down, own)
        )

    concordant = pairs(np.unique(score, return_inverse=True)[1])
    comparable = 2 * pairs(np.zeros(len(score), np.int64))
    value = concordant.sum() / comparable.sum()
    influence = (concordant - value * comparable) / (comparable.sum() / 2)
    return Estimate.normal(value, influence @ influence if cases.sum() > 1 else np.nan).clipped()


def _earlier_and_lower(steps: Integers, ranks: Integers, weights: Floats) -> Floats:
    from bayeside.kernels.ranking import earlier_and_lower

    order, found = np.argsort(steps), np.empty(len(steps))
    found[order] = earlier_and_lower(steps[order], ranks[order], weights[order])
    return found
