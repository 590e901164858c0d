"""Blank workbooks for collecting evidence."""

from pathlib import Path

from bayeside import reading
from bayeside.core import progress
from bayeside.core.errors import DataError, check_choice
from bayeside.core.files import StrPath, write_file
from bayeside.core.messages import Message, languages
from bayeside.study import Language, Study
from bayeside.study.kinds import evidence_module, evidence_modules


def template(
    kind: str,
    out: StrPath,
    *,
    language: Language = "en",
    study: StrPath | Study | None = None,
) -> Path:
    """Write a workbook to fill in. A study gives it the outcome and factors."""
    check_choice("template", kind, evidence_modules("template"))
    check_choice("language", language, languages())
    if Path(out).suffix.lower() != ".xlsx":
        raise DataError(Message("workflows.template_ending", out=out))
    blank = evidence_module(kind, "template")
    path = write_file(out, blank.workbook(reading.load_study(study), language), inputs=[study])
    progress.note(Message("workflows.wrote", path=path))
    return path
