from pathlib import Path
from typing import Any

import bayeside
from bayeside.cli.options import DEFAULT_RUN, Event, Out, Run, StudyFile


def command(
    file: Path,
    /,
    *,
    id: str,
    time: str,
    outcome: list[str],
    slice: str,
    out: Out,
    event: Event = None,
    start: str | None = None,
    end: str | None = None,
    patients: Path | None = None,
    horizon: str | None = None,
    landmark: str | None = None,
    study: StudyFile = None,
    run: Run = DEFAULT_RUN,
) -> None:
    """Build a running risk and trajectories from repeated measurements.

    Parameters
    ----------
    file
        A row per visit, or a row per measurement with columns `variable` and `value`.
    id
        The column that says whose each record is.
    time
        The column of dates or numbers that says when each record was made.
    outcome
        The column that says how each stay ended. Repeat it for events during the stay.
    slice
        The width of a slice: 3d or 12h for dates, and a plain number for numbers.
    start
        The column of admission times. By default it is looked for.
    end
        The column that says when each stay, or its follow-up, ended.
    patients
        A file with one row per patient, for outcomes and static variables.
    horizon
        Predict the event within this long. By default, at any later time.
    landmark
        The time since admission at which to check the model. By default, one slice.
    """
    columns: dict[str, Any] = {"id": id, "time": time, "start": start, "end": end, "event": event}
    durations: dict[str, Any] = {"slice": slice, "horizon": horizon, "landmark": landmark}
    files: dict[str, Any] = {"patients": patients, "study": study, "out": out}
    print(bayeside.timeline(file, outcome, **columns, **durations, **files, **run.options()))
