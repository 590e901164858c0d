import sys
from pathlib import Path
from typing import Any

from bayeside.jobs.declaring import FILE, MODEL, PATIENTS, STUDY, Job, Option


def _predict(model: Path, file: Path, **options: Any) -> None:
    from bayeside.workflows.predict import write_predictions

    write_predictions(model, file, sys.stdout.buffer, **options)
    sys.stdout.buffer.flush()


JOB = Job(
    "predict",
    (MODEL, FILE, Option("explain", "flag", default=False, keyword="explained"), PATIENTS, STUDY),
    call=_predict,
    offered="next",
    reads_patients=True,
    file_name=lambda _: "risks.xlsx",
)
