"""Opening a table of studies under a study file that also describes patients."""

from collections.abc import Iterator

from bayeside.core.errors import refuse
from bayeside.evidence.literature.options import LiteratureOptions
from bayeside.evidence.literature.reading.columns import ROLES
from bayeside.reading.opening import Source, read_table
from bayeside.reading.table import Table
from bayeside.study import Study
from bayeside.study.syntax import toml_text


def open_studies(source: Source, study: Study) -> Table:
    """The table, less the excluded rows. Top-level rules are for patients, and never touch it."""
    own = {"exclude": LiteratureOptions.of(study).exclude, "rename": {}, "missing": ()}
    table = read_table(source, study.model_copy(update=own))
    refuse(_misplaced(table, study))
    return table


def _misplaced(table: Table, study: Study) -> Iterator[str]:
    """Patients' rules that seem meant for this table: ignoring them would change the score."""
    if any(all(table.find(test.column) for test in rule.where) for rule in study.exclude):
        yield (
            f"The study file's [[exclude]] leaves out patients, but could be meant for "
            f"{table.name}. To leave out its rows, write [[literature.exclude]]. To leave out "
            "patients, choose them with `where`, by a column that only their file has."
        )
    for old, new in study.rename.items():
        if new in ROLES and table.find(old):
            yield (
                f"The study file's [rename] is for patients' files, but {old!r} is a column of "
                f"{table.name}. Write {new} = {toml_text(old)} under [literature.columns] instead."
            )
