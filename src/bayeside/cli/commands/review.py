from pathlib import Path

import bayeside
from bayeside.cli.options import Event, StudyFile


def command(
    file: Path, /, *, outcome: list[str], event: Event = None, study: StudyFile = None
) -> None:
    """List what Bayeside would ask about a register, and what it would assume.

    Parameters
    ----------
    file
        One row per patient.
    outcome
        The column to predict. Repeat it for several.
    """
    print(bayeside.review(file, outcome, event=event, study=study))
