"""A panel's answers, typed in. They become the workbook that she could have filled in instead."""

import re
from collections.abc import Iterator, Mapping

from starlette.responses import Response

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, catalogue
from bayeside.webapp.projects import Missing
from bayeside.webapp.screens.data import give_file, set_option
from bayeside.webapp.visits import RUN, Visit, on

# Cells are named `expert-E`, `name-F` and `with-F-E`, where factor 0 is the outcome.
_CELL = re.compile(r"expert-\d{1,2}|name-\d{1,3}|(all|with|without)-\d{1,3}-\d{1,2}")
_FIRST = {"experts": 4, "factors": 4}
_MOST = {"experts": 99, "factors": 999}


@on("GET", RUN + "/panel")
def panel(visit: Visit) -> Response:
    typed = visit.draft.record.typed
    return visit.show("panel.html", typed=typed, **_sizes(typed))


@on("POST", RUN + "/panel/{cell}")
def type_in(visit: Visit) -> None:
    cell, named = visit.part("cell"), visit.draft.record.typed.get("name-0")
    with visit.draft.changing() as record:
        if cell in _FIRST:
            record.typed[cell] = str(min(_sizes(record.typed)[cell] + 1, _MOST[cell]))
        elif _CELL.fullmatch(cell):
            record.typed[cell] = visit.text()
        else:
            raise Missing(cell)
    # The workbook is made anew on going on, so that a stale one is never built from.
    set_option(visit.run, visit.run.job.options[0], None)
    with visit.project.changing() as about:
        if cell == "name-0" and about.name in ("", named):
            about.name = visit.text()
    if cell.count("-") == 2 and visit.text() not in ("", *map(str, range(11))):
        raise DataError(Message("webapp.panel.out_of_range"))


@on("POST", RUN + "/panel")
def go_on(visit: Visit) -> Response:
    from bayeside.bedside.xlsx import new_book

    run, words = visit.draft, catalogue("experts.template", visit.language)
    if not run.record.typed.get("name-0"):
        raise DataError(Message("webapp.panel.name_outcome"))
    with new_book() as (book, content):
        sheet = book.add_worksheet(words["sheet.answers"])
        for number, cells in enumerate(_rows(run.record.typed, words)):
            sheet.write_row(number, 0, cells)
    with visit.library.scratch() as scratch:
        (file := scratch / "panel.xlsx").write_bytes(content.getvalue())
        give_file(run, run.job.options[0], run.project.keep(file))
    return visit.go(f"{run.url}/review")


def _sizes(typed: Mapping[str, str]) -> dict[str, int]:
    return {what: int(typed.get(what, first)) for what, first in _FIRST.items()}


def _rows(typed: Mapping[str, str], words: Mapping[str, str]) -> Iterator[list[str]]:
    sizes = _sizes(typed)
    experts = range(1, sizes["experts"] + 1)
    names = (typed.get(f"expert-{e}") or words["heading.expert"].format(number=e) for e in experts)
    yield [words["heading.name"], words["heading.among"], *names]
    for factor in range(sizes["factors"] + 1):
        for among in ("with", "without") if factor else ("all",):
            answers = (typed.get(f"{among}-{factor}-{expert}", "") for expert in experts)
            name = typed.get(f"name-{factor}", "") * (among != "without")
            yield [name, words[f"among.{among}"], *answers]
