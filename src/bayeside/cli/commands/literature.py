from pathlib import Path
from typing import Any, Literal

import bayeside
from bayeside.cli.options import DEFAULT_RUN, Out, Run, StudyFile


def command(
    file: Path,
    /,
    *,
    out: Out,
    prevalence: float | None = None,
    outcome: str | None = None,
    cohort: Path | None = None,
    event: str | None = None,
    scale: Literal["coherent", "paper"] | None = None,
    study: StudyFile = None,
    run: Run = DEFAULT_RUN,
) -> None:
    """Build a risk score from published odds ratios.

    Parameters
    ----------
    file
        One row per study and factor; `bayeside template literature` writes a blank one.
    prevalence
        The share of your patients who have the outcome, such as 0.15.
    outcome
        The outcome's name. If the cohort has this column, the score is checked on it.
    cohort
        Your own patients, with or without outcomes, to show which factors go together.
    event
        The value of the cohort's outcome that counts as the event.
    scale
        Choose `paper` only to reproduce the post-COVID paper, whose slope inflates every ratio.
    """
    chosen: dict[str, Any] = {"outcome": outcome, "cohort": cohort, "event": event, "scale": scale}
    print(bayeside.literature(file, prevalence, study=study, out=out, **chosen, **run.options()))
