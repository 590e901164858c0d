"""Reading a table whose rows are not patients, such as a panel's answers or published results."""

import re
from dataclasses import replace

from bayeside.reading.opening import Source, read_table
from bayeside.reading.table import Table
from bayeside.study import Study


def is_repeat(name: str) -> bool:
    """Whether this is how the second or a later column under one heading is called."""
    return bool(re.search(r" \(\d+\)$", name))


def read_evidence_table(source: Source, own: Study, study: Study) -> Table:
    """Read as `own` says. Of `study`, which describes patients, take only what it says of a
    repeated heading, since the choices that are offered for one are written there.
    """
    rename = {old: new for old, new in study.rename.items() if is_repeat(old)}
    ignored = {n: v for n, v in study.variables.items() if is_repeat(n) and v.role == "ignore"}
    said = {"rename": rename, "variables": own.variables | ignored}
    table = read_table(source, own.model_copy(update=said))
    return replace(table, sources={n: c for n, c in table.sources.items() if n not in ignored})
