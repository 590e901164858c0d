"""What every job that builds or checks a model gives back, and how it is written."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

from markupsafe import escape

from bayeside import __version__
from bayeside.core import progress
from bayeside.core.errors import LimitError, check_choice
from bayeside.core.files import MANUSCRIPT, MODEL, SUMMARY, Content, StrPath, as_json, write_folder
from bayeside.core.messages import Language, Message, languages, worded
from bayeside.model import RiskModel
from bayeside.model.format.storage import open_model
from bayeside.model.roster import Roster
from bayeside.report import Bullets, Report, Section
from bayeside.report.opening import with_opening
from bayeside.validation.performance import Performance
from bayeside.workflows.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """A model, its report, and how its risks fared on whichever patients were scored."""

    model: Model
    """The model that was built or checked."""
    report: Report
    """The report, as data. A notebook shows it whole."""
    performance: Mapping[str, Performance]
    """By outcome, how its risks fared."""
    # Further entries for `results.json`.
    details: Mapping[str, Any] = field(default_factory=dict)
    # False where the model was only checked, and so is not written again.
    built: bool = True
    # Paths that were read, and must never be overwritten.
    inputs: Sequence[object] = ()
    # What the report is written in, and the calculator opens in.
    language: Language = "en"

    def __post_init__(self) -> None:
        check_choice("language", self.language, languages())
        object.__setattr__(self, "inputs", _paths(self.inputs))

    @classmethod
    def of(
        cls, model: RiskModel, report: Report, performance: Sequence[Performance], **rest: Any
    ) -> Self:
        """Results whose model carries the record of these checks."""
        checks = (*model.checks, *(found.check() for found in performance))
        checked = replace(model, checks=checks, study=model.study.for_model())
        report = with_opening(report, model, performance, _paths(rest.get("inputs", ())))
        return cls(Model(checked), report, {found.outcome: found for found in performance}, **rest)

    def __repr__(self) -> str:
        return self.text(self.language)

    def text(self, language: Language = "en") -> str:
        """The title and the verdict."""
        return f"{worded(self.report.title, language)}\n{self.report.verdict.text(language)}"

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The contents of `results.json`."""
        outcomes = {name: found.summary() for name, found in self.performance.items()}
        details = json.loads(json.dumps(self.details, default=Message.text))
        verdict = {
            part: [{language: line.text(language) for language in languages()} for line in lines]
            for part, lines in vars(self.report.verdict).items()
        }
        return {"bayeside": __version__, "verdict": verdict, "outcomes": outcomes, **details}

    def save(self, out: StrPath, *, figures: Sequence[str] = ()) -> Path:
        """Write everything into the folder `out`. `figures` may add "pdf" and "png" copies."""
        from bayeside.bedside.calculator import calculator
        from bayeside.report.manuscript import manuscript
        from bayeside.report.page import report_files
        from bayeside.workflows.tables import tables_workbook

        formats = [figures] if isinstance(figures, str) else figures
        for ending in formats:
            check_choice("--figures", ending, ("pdf", "png"))
        files: dict[str, Content] = report_files(self.report, formats, self.language)
        files["tables.xlsx"] = tables_workbook(self.report, self.language)
        files[MANUSCRIPT] = json.dumps(manuscript(self.report), allow_nan=False)
        files[SUMMARY] = as_json(self.summary)
        if self.built:
            files |= self.model._files(MODEL)
            try:
                files["calculator.html"] = calculator(open_model(self.model), self.language)
            except LimitError as error:
                progress.note(Message("workflows.no_calculator", error=error.messages))
        folder = write_folder(out, files, inputs=self.inputs)
        progress.note(Message("workflows.wrote", path=folder / "report.html"))
        return folder

    def knowing(self, *rosters: Roster) -> Self:
        """These results, with a model that can tell these patients from new ones."""
        return replace(self, model=Model(open_model(self.model), rosters))

    def listing(self, accepted: Sequence[Message]) -> Self:
        """These results, with the suggestions that were taken unseen named in the report."""
        if not accepted:
            return self
        caution = Message("workflows.accepted_unseen", count=len(accepted))
        verdict = replace(self.report.verdict, cautions=[*self.report.verdict.cautions, caution])
        listed = Section(Message("workflows.accepted_title"), [Bullets(accepted)], appendix=True)
        report = replace(self.report, verdict=verdict, sections=[*self.report.sections, listed])
        return replace(self, report=report, details={**self.details, "accepted": accepted})

    def saved(self, out: StrPath | None, figures: Sequence[str] = ()) -> Self:
        """These results, written first if there is somewhere to write them."""
        if out is not None:
            self.save(out, figures=figures)
        return self

    def _repr_html_(self) -> str:
        from bayeside.report.page import report_files

        page = escape(report_files(self.report, language=self.language)["report.html"])
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:40rem;border:0"></iframe>'


def _paths(inputs: Sequence[object]) -> tuple[StrPath, ...]:
    """Not the frames among them, lest a pickle of the results hold patients' rows."""
    return tuple(given for given in inputs if isinstance(given, str | PathLike))
