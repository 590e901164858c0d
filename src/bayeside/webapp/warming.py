"""Importing and compiling, while the user is still choosing a file or reading her columns."""

from typing import TYPE_CHECKING

import bayeside
from bayeside.core import progress

if TYPE_CHECKING:
    import pandas as pd


def warm_up_reading() -> None:
    import python_calamine  # noqa: F401

    from bayeside.workflows import cohort, editing  # noqa: F401
    from bayeside.workflows.profile import profile

    with progress.holding_notes():
        profile(_invented_register(), bayeside.Study())
        bayeside.review(_invented_register(), "died")


def warm_up_fitting() -> None:
    with progress.holding_notes():
        bayeside.cohort(_invented_register(), "died", quick=True, accept=True).text()


def _invented_register(patients: int = 120) -> "pd.DataFrame":
    """With linked inputs and gaps, so that every kernel of a fit is called."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    severity = rng.normal(size=patients)
    frame = pd.DataFrame(severity[:, None] + rng.normal(size=(patients, 4)), columns=[*"abcd"])
    frame = frame.round(2).mask(rng.random(frame.shape) < 0.15)
    findings = np.where(severity[:, None] + rng.logistic(size=(patients, 2)) > 0, "yes", "no")
    return frame.assign(e=findings[:, 0], died=findings[:, 1])
