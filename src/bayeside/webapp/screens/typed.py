"""The tables that can be typed in: a panel's answers, and an equation's terms."""

import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place, catalogue
from bayeside.webapp.drafts import Draft
from bayeside.webapp.visits import Visit


@dataclass(frozen=True)
class TypedTable(ABC):
    visit: Visit
    typed: Mapping[str, str]

    # Of its page's template, and of the workbook that it becomes.
    stem: ClassVar[str]
    cells: ClassVar[re.Pattern[str]]
    # What a button adds one of: how many there are at first, and at most.
    limits: ClassVar[dict[str, tuple[int, int]]]

    @property
    def template(self) -> str:
        return f"{self.stem}.html"

    @property
    def sizes(self) -> dict[str, int]:
        return {what: int(self.typed.get(what, first)) for what, (first, _) in self.limits.items()}

    def shown(self) -> dict[str, Any]:
        return {}

    def fills_workbook(self, cell: str) -> bool:
        return True

    @abstractmethod
    def entered(self, cell: str, text: str) -> None:
        """What follows once a cell is saved. `typed` is as it was before."""

    @abstractmethod
    def sheet_name(self) -> str: ...

    @abstractmethod
    def rows(self) -> list[list[str]]:
        """The workbook's cells, or none where a file was given instead."""

    def finish(self) -> str:
        """Gives the screen that comes next."""
        return "review"

    def _name_project(self, old: str | None, new: str) -> None:
        with self.visit.project.changing() as about:
            if about.name in ("", old):
                about.name = new


class Panel(TypedTable):
    stem = "panel"
    # As in `with-F-E` for factor F and expert E, where factor 0 is the outcome.
    cells = re.compile(r"expert-\d{1,2}|name-\d{1,3}|(all|with|without)-\d{1,3}-\d{1,2}")
    limits: ClassVar = {"experts": (4, 99), "factors": (4, 999)}

    def entered(self, cell: str, text: str) -> None:
        if cell == "name-0":
            self._name_project(self.typed.get(cell), text)
        if cell.count("-") == 2 and text not in ("", *map(str, range(11))):
            raise DataError(Message("webapp.panel.out_of_range"))

    def sheet_name(self) -> str:
        return catalogue("experts.template", self.visit.language)["sheet.answers"]

    def rows(self) -> list[list[str]]:
        typed, words = self.typed, catalogue("experts.template", self.visit.language)
        if not typed.get("name-0"):
            raise DataError(Message("webapp.panel.name_outcome"))
        experts = range(1, self.sizes["experts"] + 1)
        names = (
            typed.get(f"expert-{e}") or words["heading.expert"].format(number=e) for e in experts
        )
        rows = [[words["heading.name"], words["heading.among"], *names]]
        for factor in range(self.sizes["factors"] + 1):
            for among in ("with", "without") if factor else ("all",):
                answers = (typed.get(f"{among}-{factor}-{expert}", "") for expert in experts)
                name = typed.get(f"name-{factor}", "") * (among != "without")
                rows.append([name, words[f"among.{among}"], *answers])
        return rows


_FIRST_COLUMNS = ("variable", "level", "from", "to", "coefficient", "or", "points", "unit")
_MORE_COLUMNS = {
    "errors": ("se", "lo", "hi"),
    "curves": ("centre", "scale", "power", "min", "max"),
    "spread": ("mean", "sd", "frequency"),
}


class Terms(TypedTable):
    """A score's table of risks and the worked example go into the study, beside any file."""

    stem = "equation"
    # Terms are numbered as the workbook's rows will be, so that a message points to the right one.
    cells = re.compile(r"term-\d{1,3}-[a-z]+|(total|risk)-\d{1,3}|example-\w{1,12}|outcome")
    limits: ClassVar = {"terms": (6, 500), "totals": (5, 500)} | dict.fromkeys(
        _MORE_COLUMNS, (0, 1)
    )

    @property
    def columns(self) -> list[str]:
        more = (roles for group, roles in _MORE_COLUMNS.items() if self.sizes[group])
        return [*_FIRST_COLUMNS, *(role for roles in more for role in roles)]

    @property
    def numbers(self) -> range:
        return range(2, self.sizes["terms"] + 2)

    @property
    def has_own_file(self) -> bool:
        path = self.visit.draft.files().get("file")
        return bool(path) and not any(cell.startswith("term-") for cell in self.typed)

    def shown(self) -> dict[str, Any]:
        variables, is_score = self._contents()
        return {
            "columns": [] if self.has_own_file else self.columns,
            "numbers": self.numbers,
            "more": [group for group in _MORE_COLUMNS if not self.sizes[group]],
            "variables": {_example_cell(name): name for name in variables},
            "is_score": is_score,
            "words": lambda code: Message(f"equation.{code}").text(self.visit.language),
        }

    def fills_workbook(self, cell: str) -> bool:
        return cell.startswith("term-")

    def entered(self, cell: str, text: str) -> None:
        from bayeside.webapp.screens.data import set_option

        if cell == "outcome" and (option := self.visit.run.job.option(cell)):
            self._name_project(self.typed.get(cell), text)
            set_option(self.visit.run, option, text or None)

    def sheet_name(self) -> str:
        return Message("equation.template.terms").text(self.visit.language)

    def rows(self) -> list[list[str]]:
        if self.has_own_file:
            return []
        rows = [[self.typed.get(f"term-{n}-{c}", "") for c in self.columns] for n in self.numbers]
        if not any(row[0] for row in rows):
            raise DataError(Message("webapp.equation.empty"))
        return [self.columns, *rows]

    def finish(self) -> str:
        from bayeside.evidence.equation.rows import figure
        from bayeside.workflows.editing import setting

        def percent(cell: str) -> str:
            text = self.typed.get(cell, "")
            return text and f"{text.removesuffix('%').strip()}%"

        variables, is_score = self._contents()
        entries = range(1, self.sizes["totals"] + 1) if is_score else ()
        pairs = ((self.typed.get(f"total-{n}", ""), percent(f"risk-{n}")) for n in entries)
        risks = "; ".join(f"{total}: {risk}" for total, risk in pairs if total or risk)
        written = self.typed.get("example-points", "") * is_score
        if (points := figure(written)) is None and written:
            raise DataError(
                Message(
                    "equation.not_number", Place(Message("webapp.equation.example")), cell=written
                )
            )
        patient = {name: self.typed.get(_example_cell(name)) for name in variables}
        example = {
            "risk": percent("example-risk") or None,
            "points": points,
            "patient": {name: value for name, value in patient.items() if value} or None,
        }
        said = {"risks": risks, "example": {k: v for k, v in example.items() if v is not None}}
        # What was never typed here may have come from a study file, or from an answer.
        touched = {"risks": "total-", "example": "example-"}
        keys = [
            key for key, start in touched.items() if any(c.startswith(start) for c in self.typed)
        ]
        Draft(self.visit.draft).edit(*(setting(("equation", k), said[k] or None) for k in keys))
        return "data"

    def _contents(self) -> tuple[list[str], bool]:
        """The variables' names, and whether their terms are points."""
        from bayeside.core import progress, questions
        from bayeside.evidence.equation.columns import open_terms
        from bayeside.reading.terms import names_intercept

        run = self.visit.draft
        names = [self.typed.get(f"term-{n}-variable", "") for n in self.numbers]
        is_score = any(self.typed.get(f"term-{n}-points") for n in self.numbers)
        if self.has_own_file:
            with suppress(DataError), questions.collecting(), progress.holding_notes():
                table, columns = open_terms(run.path("file"), Draft(run).study)
                names = table.text(columns["variable"], gap_words=False).fillna("").tolist()
                is_score = "points" in columns
        return [n for n in dict.fromkeys(names) if n and not names_intercept(n)], is_score


def _example_cell(variable: str) -> str:
    """By name, so that a value stays with its variable when rows are retyped."""
    return f"example-{zlib.crc32(variable.encode()):x}"


TABLES: dict[str, type[TypedTable]] = {"experts": Panel, "equation": Terms}
