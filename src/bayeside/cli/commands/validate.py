from pathlib import Path
from typing import Any

import bayeside
from bayeside.cli.options import DEFAULT_RUN, Event, ModelFile, Out, Run, StudyFile


def command(
    model: ModelFile,
    file: Path,
    /,
    *,
    out: Out,
    outcome: list[str] | None = None,
    event: Event = None,
    cutoff: float | None = None,
    patients: Path | None = None,
    study: StudyFile = None,
    run: Run = DEFAULT_RUN,
) -> None:
    """Check a saved model on other patients.

    Parameters
    ----------
    file
        Patients whose outcomes are known.
    outcome
        The column that holds the outcome, if the model calls it something else.
    cutoff
        The risk at which a patient counts as flagged. By default, the model's own.
    patients
        For a timeline model: a file with one row per patient, for outcomes and static variables.
    """
    options: dict[str, Any] = {
        "event": event,
        "cutoff": cutoff,
        "study": study,
        "patients": patients,
    }
    print(bayeside.validate(model, file, outcome, out=out, **options, **run.options()))
