"""The overall risk that a score is anchored to, in one setting or in several."""

from dataclasses import dataclass

import numpy as np

from bayeside.core import progress
from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.logistic import logit
from bayeside.evidence.literature.options import LiteratureOptions
from bayeside.network import TableNode

POINTS_PER_LOG_ODDS = 100
RAREST = 1e-5
# The post-COVID score as published: its intercepts, and the slope that its Table 1 implies.
PAPER_INTERCEPTS = {"wild type or Alpha": -9.056, "Delta": -9.532, "Omicron": -10.717}
PAPER_PREVALENCES = (0.25, 0.17, 0.06)
PAPER_SLOPE = 0.0324
PAPER_DECILES = (140, 173, 198, 220, 241, 263, 284, 310, 350)
SHARES_WORTH = 200.0


@dataclass(frozen=True, eq=False)
class Baselines:
    """An entry for each setting. With one setting, there is no table."""

    table: TableNode | None
    prevalences: Floats
    # Of each prevalence's log-odds.
    variances: Floats

    @property
    def overall(self) -> float:
        shares = None if self.table is None else self.table.probabilities
        return float(np.average(self.prevalences, weights=shares))

    @property
    def log_odds(self) -> Floats:
        return logit(self.prevalences)


def baselines(options: LiteratureOptions, prevalence: float | None) -> Baselines:
    if options.scale == "paper":
        if prevalence is not None or options.prevalence or options.settings:
            progress.note("The paper's scale has its own three baselines: no prevalence is used.")
        names, shares = tuple(PAPER_INTERCEPTS), np.ones(3)
        given: list[float | None] = list(PAPER_PREVALENCES)
    else:
        usual = options.prevalence if prevalence is None else prevalence
        settings = options.settings.values()
        if prevalence is not None and settings and all(s.prevalence for s in settings):
            progress.note("Each setting has its own prevalence, so --prevalence is not used.")
        names, shares = tuple(options.settings), np.array([s.share for s in settings])
        given = [setting.prevalence or usual for setting in settings] or [usual]
    prevalences = np.array([_checked(value) for value in given])
    counts = SHARES_WORTH * shares / (shares.sum() or 1)
    table = TableNode(options.setting, names, (), counts) if names else None
    return Baselines(table, prevalences, 1 / (options.prevalence_events * (1 - prevalences)))


def _checked(prevalence: float | None) -> float:
    if prevalence is None:
        raise DataError(
            "Odds ratios do not say how common the outcome is. Give --prevalence, the share of "
            "your patients who have it, such as 0.15."
        )
    if not RAREST <= prevalence <= 1 - RAREST:
        hint = f" For {prevalence:g}%, write {prevalence / 100:g}." if 1 <= prevalence < 100 else ""
        raise DataError(
            f"The prevalence is a share between {RAREST:.5f} and {1 - RAREST:.5f}, not "
            f"{prevalence:g}.{hint}"
        )
    return prevalence
