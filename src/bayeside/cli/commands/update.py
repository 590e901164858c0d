from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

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
    patients: Path | None = None,
    new_predictors: Annotated[bool, Parameter(negative="--no-new-predictors")] = True,
    study: StudyFile = None,
    run: Run = DEFAULT_RUN,
) -> None:
    """Score a model on new patients, then learn from them.

    Parameters
    ----------
    file
        At least 10 patients whose outcomes are known, and who are new to the model.
    outcome
        The column that holds the outcome, if the model calls it something else.
    patients
        For a timeline model, a second file with one row per patient.
    new_predictors
        Let the file's other columns enter the model.
    """
    options: dict[str, Any] = {
        "event": event,
        "patients": patients,
        "new_predictors": new_predictors,
    }
    print(bayeside.update(model, file, outcome, study=study, out=out, **options, **run.options()))
