"""A model against another, or against a score, on the same patients; and which to use."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.model.history import CheckKind
from bayeside.validation.calibration import weighted_mean
from bayeside.validation.censoring import Weighted
from bayeside.validation.comparison import Comparison, compare
from bayeside.validation.decisions import THRESHOLDS
from bayeside.validation.discrimination import Estimate
from bayeside.validation.performance import Performance, assess
from bayeside.validation.resampling import Scored, design_effect

# With fewer patients on either side, the normal interval of a paired difference is not trusted.
FEWEST_TO_CHOOSE = 10
Side = Literal["model", "other"]
Reason = Literal[
    "accuracy", "ranking", "accuracy_only",
    "ranking_only", "flattered", "unclear", "too_few", "same",
]  # fmt: skip


@dataclass(frozen=True)
class Choice:
    """Why one side is to be used; or why neither can be chosen, and which looked better."""

    reason: Reason
    side: Side | None = None

    @property
    def use(self) -> Side | None:
        return self.side if self.reason in ("accuracy", "ranking", "accuracy_only") else None


@dataclass(frozen=True, eq=False)
class PairedRisks:
    """What only risks allow. Each difference is the model's figure minus the other's."""

    model: Performance
    other: Performance
    brier_difference: Estimate
    # By threshold: the net benefit of `model`, `other` and `treat_all`; `difference`, low and high.
    decision_curve: pd.DataFrame
    # At the model's cut-off.
    net_benefits: tuple[float, float]
    net_benefit_difference: Estimate


@dataclass(frozen=True, eq=False)
class HeadToHead:
    ranking: Comparison
    # None for a score that is not a risk.
    risks: PairedRisks | None
    choice: Choice

    def summary(self) -> dict[str, Any]:
        """For `results.json`."""
        found = self.ranking
        differences = {"auc": found.auc_difference}
        entry = {
            "n": found.n,
            "events": found.events,
            "use": self.choice.use,
            "reason": self.choice.reason,
        }
        figures = {"model_auc": found.model_auc.value, "other_auc": found.auc.value, "p": found.p}
        if risks := self.risks:
            differences["brier"] = risks.brier_difference
            differences["net_benefit"] = risks.net_benefit_difference
            figures |= {"model_brier": found.model_brier, "other_brier": found.brier}
            figures["cutoff"] = risks.model.cutoff
        for name, each in differences.items():
            key = f"{name}_difference"
            figures |= {key: each.value, f"{key}_low": each.low, f"{key}_high": each.high}
        return entry | {k: round(v, 6) if np.isfinite(v) else None for k, v in figures.items()}


def head_to_head(
    name: str,
    model: Scored,
    other: Floats,
    kinds: tuple[CheckKind, CheckKind],
    *,
    risks: bool,
    ranking_decides: bool = False,
) -> HeadToHead | None:
    """On the patients for whom `other` is not NaN. None if they are too few to compare on.

    `kinds` says, for the model and for the other, whether these patients are new to it.
    """
    known = ~np.isnan(other)
    model, other = model.among(known), other[known]
    if (ranking := compare(model, other[None], risks=risks)) is None:
        return None
    paired = _paired(name, model, other, kinds) if risks else None
    if np.allclose(model.risks[0], other, rtol=0, atol=1e-9):
        choice = Choice("same")
    elif min(model.outcome.counts) < FEWEST_TO_CHOOSE:
        choice = Choice("too_few")
    else:
        brier = paired.brier_difference if paired and not ranking_decides else None
        choice = choose(ranking.auc_difference, brier)
    if choice.side and kinds[choice.side == "other"] == "apparent":
        choice = Choice("flattered", choice.side)
    return HeadToHead(ranking, paired, choice)


def choose(auc: Estimate, brier: Estimate | None) -> Choice:
    """The Brier score decides, since people act on the risks themselves. If it cannot tell,
    the AUC does, unless the better ranking comes with risks that look less accurate.
    """
    ranks: Side | None = "model" if auc.low > 0 else "other" if auc.high < 0 else None
    if brier and (brier.high < 0 or brier.low > 0):
        side: Side = "model" if brier.high < 0 else "other"
        return Choice("accuracy" if ranks in (side, None) else "accuracy_only", side)
    if ranks is None:
        return Choice("unclear")
    return Choice("ranking_only" if brier and brier.value * auc.value > 0 else "ranking", ranks)


def _paired(
    name: str, model: Scored, other: Floats, kinds: tuple[CheckKind, CheckKind]
) -> PairedRisks:
    seen, own, cutoff = model.weighted, model.risks[0], float(model.cutoffs[0, 0])
    effect = design_effect(model.outcome.group)

    def difference(first: Floats, second: Floats) -> Estimate:
        return weighted_mean(seen, first - second).widened(effect)

    ours = assess(name, model, kinds[0])
    theirs = assess(name, Scored.of(model.outcome, other, cutoff), kinds[1])
    gains = [difference(_benefit(seen, own, t), _benefit(seen, other, t)) for t in THRESHOLDS]
    curve = ours.decision_curve.assign(
        other=theirs.decision_curve["model"],
        difference=[gain.value for gain in gains],
        low=[gain.low for gain in gains],
        high=[gain.high for gain in gains],
    )
    first, second = _benefit(seen, own, cutoff), _benefit(seen, other, cutoff)
    return PairedRisks(
        ours,
        theirs,
        difference((own - seen.y) ** 2, (other - seen.y) ** 2),
        curve,
        (seen.mean(first), seen.mean(second)),
        difference(first, second),
    )


def _benefit(seen: Weighted, risk: Floats, threshold: float) -> Floats:
    """Each patient's part in the net benefit."""
    return np.asarray((risk >= threshold) * (seen.y - threshold) / (1 - threshold))
