"""Risks for a file of any length. Each row is judged on its own."""

import tempfile
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, BinaryIO

import pandas as pd

from bayeside import reading
from bayeside.core import progress
from bayeside.core.csv_text import to_csv
from bayeside.core.errors import DataError, PartlyDone, WithheldRiskWarning
from bayeside.core.files import StrPath, write_file
from bayeside.core.messages import Language, Message, listing
from bayeside.evidence.literature.case_mix import case_mix_cautions
from bayeside.model import RiskModel, explaining
from bayeside.model.flags import Patients, flagged_risks
from bayeside.model.format.storage import ModelSource, open_model
from bayeside.model.sites import SITE
from bayeside.report.provenance import provenance
from bayeside.study import Study
from bayeside.workflows.answering import answered
from bayeside.workflows.patients import reader_for
from bayeside.workflows.sites import located

BYTES_HELD_IN_MEMORY = 1 << 24
Part = tuple[Patients, pd.DataFrame]


def predict(
    model: ModelSource,
    source: reading.Source,
    *,
    explain: bool = False,
    at: str | None = None,
    site: str | None = None,
    patients: reading.Source | None = None,
    study: StrPath | Study | None = None,
    accept: bool = False,
    out: StrPath | None = None,
    language: Language = "en",
) -> pd.DataFrame:
    """The frame that `Model.predict` gives, also written to `out` as .csv or .xlsx."""
    workbook, saved = _is_workbook(out), located(open_model(model), at, site)

    def read(study: Study) -> tuple[_Scoring, list[Part]]:
        scoring = _Scoring(saved.with_study(study), explain, site, language)
        return scoring, list(scoring.parts(source, patients))

    scoring, parts = answered(read, reading.load_study(study), accept=accept).value
    if out is not None:
        content = scoring.workbook(parts) if workbook else "".join(_csv(parts))
        write_file(out, content, inputs=(model, source, patients, study))
    scoring.warn()
    return pd.concat([risks for _, risks in parts])


def risks_of(
    model: RiskModel, source: reading.Source, patients: reading.Source | None
) -> pd.DataFrame:
    """With no study to add to, and so in one reading."""
    scoring = _Scoring(model)
    parts = [risks for _, risks in scoring.parts(source, patients)]
    scoring.warn(stacklevel=4)
    return pd.concat(parts) if len(parts) > 1 else parts[0]


def write_predictions(
    model: StrPath,
    file: StrPath,
    stream: BinaryIO,
    *,
    explain: bool = False,
    at: str | None = None,
    site: str | None = None,
    patients: StrPath | None = None,
    study: StrPath | Study | None = None,
    accept: bool = False,
    out: StrPath | None = None,
    language: Language = "en",
) -> None:
    """To `out`, or else as CSV to `stream`. If a row has no risk, `PartlyDone` follows.

    Nothing is written until the whole file has been read, and only its results are held.
    """
    workbook, saved = _is_workbook(out), located(open_model(model), at, site)
    with tempfile.SpooledTemporaryFile(BYTES_HELD_IN_MEMORY) as held:

        def read(study: Study) -> tuple[_Scoring, list[Part]]:
            scoring = _Scoring(saved.with_study(study), explain, site, language)
            parts = scoring.parts(file, patients)
            if workbook:
                return scoring, list(parts)
            held.truncate(held.seek(0))
            for text in _csv(parts):
                held.write(text.encode())
            return scoring, []

        scoring, parts = answered(read, reading.load_study(study), accept=accept).value
        held.seek(0)
        if out is None:
            _copy_whole(held, stream)
        else:
            content = scoring.workbook(parts) if workbook else held.read().decode()
            write_file(out, content, inputs=(model, file, patients, study))
    for line in scoring.cautions:
        progress.note(line)
    if scoring.withheld:
        raise PartlyDone(scoring.shortfall)


@dataclass
class _Scoring:
    """One pass over a file, and what must be said once it is over."""

    model: RiskModel
    explain: bool = False
    # The column that the user named for the sites, which the file must then have.
    site: str | None = None
    # Of the risk bands' names and advice.
    language: Language = "en"
    # The labels of the rows that have no risk.
    withheld: list[object] = field(default_factory=list)
    first: pd.DataFrame | None = None

    def parts(self, source: reading.Source, patients: reading.Source | None) -> Iterator[Part]:
        beyond: dict[str, list[object]] = {}
        for found in reader_for(self.model, patients).to_score(source):
            prepared = found.prepared
            if self.site and SITE not in prepared:
                raise DataError(Message("workflows.site.no_column", name=self.site))
            self.first = prepared if self.first is None else self.first
            more = [explaining.explain(self.model, prepared).to_frame()] if self.explain else []
            risks, far = flagged_risks(self.model, found, *more)
            if self.model.study.risk_bands:
                from bayeside.bedside.risk_list import with_bands

                risks = with_bands(self.model, risks, self.language)
            self.withheld += prepared.index[found.withheld].tolist()
            for flag in far:
                beyond.setdefault(flag.column, []).extend(prepared.index[flag.rows].tolist())
            yield found, risks
        for column, each in beyond.items():
            name, rows = self.model.study.labels(column), listing(each, 5)
            progress.note(Message("workflows.beyond_range", name=name, rows=rows, count=len(each)))

    @property
    def cautions(self) -> list[Message]:
        return [*provenance(self.model), *case_mix_cautions(self.model, self.first)]

    @property
    def shortfall(self) -> Message:
        rows = listing(self.withheld, 10)
        return Message("workflows.withheld", count=len(self.withheld), rows=rows)

    def warn(self, stacklevel: int = 3) -> None:
        if self.withheld:
            warnings.warn(str(self.shortfall), WithheldRiskWarning, stacklevel=stacklevel)

    def workbook(self, parts: list[Part]) -> bytes:
        from bayeside.bedside.risk_list import risk_list

        return risk_list(self.model, parts, self.cautions, self.language)


def _is_workbook(out: StrPath | None) -> bool:
    if out is not None and Path(out).suffix.lower() not in (".csv", ".xlsx"):
        raise DataError(Message("workflows.list_ending", out=out))
    return out is not None and Path(out).suffix.lower() == ".xlsx"


def _csv(parts: Iterable[Part]) -> Iterator[str]:
    for number, (found, risks) in enumerate(parts):
        yield to_csv(pd.concat([found.ids, risks], axis="columns"), header=not number)


def _copy_whole(source: IO[bytes], stream: BinaryIO) -> None:
    """An unbuffered stream may take only part of a block. Asked for the rest, it says why."""
    while block := source.read(1 << 20):
        while block:
            block = block[stream.write(block) :]
    stream.flush()
