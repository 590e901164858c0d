"""Risks for a file of any length, as CSV."""

import shutil
import tempfile
from typing import BinaryIO

import pandas as pd

from bayeside import reading
from bayeside.core import progress
from bayeside.core.files import StrPath, to_csv
from bayeside.evidence.literature.case_mix import case_mix_cautions
from bayeside.model.explaining import explain
from bayeside.model.format.storage import open_model
from bayeside.report.provenance import provenance
from bayeside.workflows.patients import reader_for

BYTES_HELD_IN_MEMORY = 1 << 24


def write_predictions(
    model_file: StrPath,
    file: StrPath,
    stream: BinaryIO,
    *,
    study: StrPath | None = None,
    explained: bool = False,
    patients: StrPath | None = None,
) -> None:
    """Write one row per row of `file`, or per patient for a timeline model.

    If any row is refused, nothing is written.
    """
    model = open_model(model_file).with_study(reading.load_study(study))
    with tempfile.SpooledTemporaryFile(BYTES_HELD_IN_MEMORY) as held:
        for number, (prepared, ids) in enumerate(reader_for(model, patients).chunks(file)):
            results = model.estimate(prepared)
            if not number:
                unlike = case_mix_cautions(model, prepared)
            if explained:
                results = results.join(explain(model, prepared).to_frame())
            results = pd.concat([ids, results], axis="columns")
            held.write(to_csv(results, header=number == 0).encode())
        held.seek(0)
        shutil.copyfileobj(held, stream)
    for line in (*provenance(model), *unlike):
        progress.note(line)
