"""Evidence that is typed in. It becomes the workbook that she could have filled in instead."""

from starlette.responses import Response

from bayeside.jobs import every_job
from bayeside.webapp.projects import Missing
from bayeside.webapp.screens.data import give_file, set_option
from bayeside.webapp.screens.typed import TABLES, TypedTable
from bayeside.webapp.visits import RUN, Visit, download, on


@on("GET", RUN + "/second-round")
def second_round(visit: Visit) -> Response:
    """The workbook that asks about the factors of the first round."""
    if "signs" not in visit.draft.files():
        raise Missing("signs")
    values = {"kind": "experts", "signs": visit.draft.path("signs")}
    with visit.library.scratch() as scratch:
        where = {"language": visit.language, "out": scratch / "experts.xlsx"}
        written = every_job()["template"].run(values | where)
        return download(written.read_bytes(), written.name)


@on("GET", RUN + "/panel")
def panel(visit: Visit) -> Response:
    table = _table(visit)
    return visit.show(table.template, typed=table.typed, **table.sizes, **table.shown())


@on("POST", RUN + "/panel/{cell}")
def type_in(visit: Visit) -> None:
    cell, before = visit.part("cell"), _table(visit)
    with visit.draft.changing() as record:
        if cell in before.sizes:
            first, most = before.limits[cell]
            record.typed[cell] = str(min(int(record.typed.get(cell, first)) + 1, most))
        elif before.cells.fullmatch(cell):
            record.typed[cell] = visit.text()
        else:
            raise Missing(cell)
    # The workbook is made anew on going on, so that a stale one is never built from.
    if before.fills_workbook(cell):
        set_option(visit.run, visit.draft.job.options[0], None)
    before.entered(cell, visit.text())


@on("POST", RUN + "/panel")
def go_on(visit: Visit) -> Response:
    from bayeside.bedside.xlsx import new_book

    run, table = visit.draft, _table(visit)
    if rows := table.rows():
        with new_book() as (book, content):
            sheet = book.add_worksheet(table.sheet_name())
            for number, cells in enumerate(rows):
                sheet.write_row(number, 0, cells)
        with visit.library.scratch() as scratch:
            (file := scratch / f"{table.stem}.xlsx").write_bytes(content.getvalue())
            give_file(run, run.job.options[0], run.project.keep(file))
    return visit.go(f"{run.url}/{table.finish()}")


def _table(visit: Visit) -> TypedTable:
    if (kind := TABLES.get(visit.draft.job.name)) is None:
        raise Missing("panel")
    return kind(visit, visit.draft.record.typed)
