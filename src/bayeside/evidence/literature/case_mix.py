"""Whether patients are like those that a published score was anchored to."""

import numpy as np
import pandas as pd

from bayeside.core.logistic import logit
from bayeside.core.messages import Message
from bayeside.model.model import RiskModel

FEWEST_PATIENTS = 30
# A gap is worth telling once it is this large on the log-odds, and this many standard errors.
LARGEST_GAP = 0.4
STANDARD_ERRORS = 3.0


def case_mix_cautions(model: RiskModel, prepared: pd.DataFrame) -> list[Message]:
    """Needs no outcomes: typical patients' risks must average the prevalence that was given."""
    if model.pooled is None or len(prepared) < FEWEST_PATIENTS:
        return []
    unseen = prepared.drop(columns=list(model.pooled.points), errors="ignore")
    risks, expected = (model.estimate(frame)["risk"].to_numpy() for frame in (prepared, unseen))
    means = np.array([risks.mean(), expected.mean()])
    error = (risks - expected).std() / np.sqrt(len(risks))
    if np.ptp(logit(means)) < LARGEST_GAP or np.ptp(means) < STANDARD_ERRORS * error:
        return []
    code = "literature.case_mix.higher" if means[0] > means[1] else "literature.case_mix.lower"
    return [Message(code, mean=means[0], prevalence=means[1])]
