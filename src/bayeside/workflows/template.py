"""Blank workbooks for collecting evidence."""

from functools import partial
from pathlib import Path

from bayeside import reading
from bayeside.core import progress
from bayeside.core.errors import DataError, check_choice
from bayeside.core.files import StrPath, write_file
from bayeside.core.messages import Message, languages
from bayeside.evidence.experts.signs import grouped_signs
from bayeside.study import Language, Study
from bayeside.study.kinds import evidence_module, evidence_modules
from bayeside.workflows.answering import answered


def template(
    kind: str,
    out: StrPath,
    *,
    language: Language = "en",
    study: StrPath | Study | None = None,
    signs: reading.Source | None = None,
) -> Path:
    """Write a workbook to fill in. A study gives it the outcome and factors.

    For a panel, `signs` is its first round, whose factors the workbook then asks about.
    """
    check_choice("template", kind, evidence_modules("template"))
    check_choice("language", language, languages())
    if Path(out).suffix.lower() != ".xlsx":
        raise DataError(Message("workflows.template_ending", out=out))
    blank = evidence_module(kind, "template")
    said, rounds = reading.load_study(study), []
    if signs is not None:
        if kind != "experts":
            raise DataError(Message("experts.signs.only_experts"))
        rounds.append(answered(partial(grouped_signs, signs), said, accept=False).value)
    path = write_file(out, blank.workbook(said, language, *rounds), inputs=[study, signs])
    progress.note(Message("workflows.wrote", path=path))
    return path
