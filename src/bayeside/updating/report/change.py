"""The new model beside the one that it replaces: which is better, and what has changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Words
from bayeside.model import RiskModel
from bayeside.report.content import Section
from bayeside.report.formatting import number, ratio_figure, risk_figure, sentences
from bayeside.report.head_to_head import head_to_head_section
from bayeside.updating.contrasts import NOW, odds_ratios
from bayeside.updating.converting import as_additive
from bayeside.updating.evaluation import as_known
from bayeside.updating.report.factors import contrast_labels, ratio_blocks
from bayeside.updating.step import Update
from bayeside.validation.head_to_head import HeadToHead

PREVIOUS = "previous"
# In percentage points: a smaller move would seldom alter a decision.
NOTABLE_MOVE = 10
_NAMES = Message("updating.versus.new"), Message("updating.versus.previous")


def which_is_better(found: HeadToHead | None, outcome: Words) -> Message:
    if found is None or found.risks is None or found.choice.reason == "too_few":
        return Message("updating.versus.too_few", outcome=outcome)
    ranking, use = found.ranking, found.choice.use
    figures = Message(
        "updating.versus.figures",
        n=ranking.n,
        brier=ranking.model_brier,
        old_brier=ranking.brier,
        brier_gap=number(found.risks.brier_difference, ".3f"),
        auc=ranking.model_auc.value,
        old_auc=ranking.auc.value,
        auc_gap=number(ranking.auc_difference, ".3f"),
    )
    kind = {"model": "better", "other": "worse", None: "unclear"}[use]
    return sentences(Message(f"updating.versus.{kind}", outcome=outcome), figures)


def what_to_do(found: Sequence[HeadToHead | None]) -> Message:
    """Unless it is seen to be worse, the new model is to be used, as it rests on more patients."""
    if any(each and each.choice.use == "other" for each in found):
        return Message("updating.versus.keep_previous")
    return Message("report.advice.prospective")


def versus_section(found: HeadToHead | None, outcome: Words, suffix: str) -> Section | None:
    if found is None:
        return None
    notes = [Message("updating.versus.understated")]
    section = head_to_head_section(found, _NAMES, outcome, notes, f"previous{suffix}")
    return replace(section, blocks=[which_is_better(found, outcome), *section.blocks[1:]])


@dataclass(frozen=True, eq=False)
class Change:
    """What an update did to one outcome. `risks` sums up those of the batch's patients."""

    model: RiskModel
    outcome: str
    risks: dict[str, float]
    # A row per contrast, for the previous model and for the new one.
    ratios: pd.DataFrame

    @classmethod
    def of(cls, step: Update, previous: RiskModel, name: str) -> "Change":
        y, after = step.outcomes[name], step.after
        frame, weight = step.candidates.frame[y.observed], y.weight[y.observed]
        old, new = previous.risks(as_known(previous, frame), name), after.risks(frame, name)
        moves = np.abs(new - old)
        each = {"before": old, "after": new, "move": moves, "moved": moves >= NOTABLE_MOVE / 100}
        # Rounded, since the last digits of a sum over few patients would tell of them.
        risks = {key: round(np.average(of, weights=weight), 3) for key, of in each.items()}
        was, now = (odds_ratios(model, name) for model in (as_additive(previous), after))
        was, now = (table[table["source"] == NOW] for table in (was, now))
        was = was.merge(now[["factor", "contrast"]]).assign(source=PREVIOUS)
        return cls(after, name, risks, pd.concat([was, now], ignore_index=True))

    def sentence(self, more: Message | None = None) -> Message:
        before, after = (risk_figure(self.risks[key]) for key in ("before", "after"))
        points = 100 * self.risks["move"]
        moved = Message("updating.change.risks", before=before, after=after, points=points)
        return sentences(moved, more, self._largest())

    def section(self, suffix: str) -> Section:
        many = Message("updating.change.moved", share=self.risks["moved"], points=NOTABLE_MOVE)
        blocks = ratio_blocks(self.model, self.outcome, self.ratios, f"change{suffix}")
        title = Message("updating.change.title", outcome=self.model.study.labels(self.outcome))
        return Section(title, [self.sentence(many), *blocks])

    def _largest(self) -> Message | None:
        both = self.ratios.pivot(index=["factor", "contrast"], columns="source")["odds_ratio"]
        if PREVIOUS not in both:
            return None
        key = np.log(both[NOW] / both[PREVIOUS]).abs().idxmax()
        before, after = (ratio_figure(both[source][key]) for source in (PREVIOUS, NOW))
        label = contrast_labels(self.model, self.outcome)[key]
        return Message("updating.change.largest", factor=label, before=before, after=after)
