import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayeside.jobs.declaring import (
    ACCEPT,
    AT,
    DICTIONARY,
    FILE,
    MODEL,
    OUT_FILE,
    PATIENTS,
    SITE,
    STUDY,
    Job,
    Option,
)


def _predict(model: Path, file: Path, *, language: str, **options: Any) -> None:
    from bayeside.workflows.predict import write_predictions

    # A program without a console has no standard output, and always gives `out`.
    stream: Any = sys.stdout and sys.stdout.buffer
    write_predictions(model, file, stream, language=language, **options)


JOB = Job(
    "predict",
    (
        MODEL,
        FILE,
        replace(OUT_FILE, required=False),
        Option("explain", "flag", default=False),
        AT,
        SITE,
        PATIENTS,
        DICTIONARY,
        STUDY,
        ACCEPT,
    ),
    call=_predict,
    offered="next",
    reads_patients=True,
    file_name=lambda _: "risks.xlsx",
)
