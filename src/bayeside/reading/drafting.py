"""Drafting a study file from a register."""

import numpy as np

from bayeside.core.errors import DataError
from bayeside.core.messages import listing
from bayeside.reading.kinds import Kind
from bayeside.reading.opening import Source, read_table
from bayeside.reading.screening import reason_to_set_aside
from bayeside.reading.table import Table
from bayeside.study.syntax import toml_key, toml_text

# A value that fewer patients share could point to one of them.
_FEWEST_TO_NAME = 5
_MOST_CODES = 12
_KINDS = {
    "number": "A measurement",
    "category": "A category",
    "binary": "A yes/no finding",
    "date": "A date",
    "text": "Text",
    "empty": "Empty",
}
_MARKS = {
    "Set aside": "Set aside, unless they are outcomes",
    "CHECK": "Whole numbers that may be category codes",
    "TO MEND": "To mend before a model can be built",
}
_OPENING = """\
# What you know about your data. Every key is optional: remove the # before a line to use it.
# Pass this file to a command with --study.
format = 1
# title = "Death in hospital"
# population = "Adults admitted with ..."
# missing = [999, "not asked"]    # codes for "not measured", in every column

# [outcomes.NAME]
# event = "dead"                  # the value to predict, where that is not evident
# defined_from = []               # columns that must never predict it

# [[exclude]]
# where = [{ column = "age", below = 18 }]
# reason = "children"
"""


def draft_study(source: Source) -> str:
    """Commented TOML that changes no result until it is edited, and holds no patient's row.

    What the user must look at is also added to the notes of `source`, if that is a `Table`.
    """
    table = read_table(source)
    sections = {name: "\n".join(_section(table, name)) + "\n" for name in table.columns}
    for mark, meaning in _MARKS.items():
        if marked := [name for name, text in sections.items() if f"\n# {mark}" in text]:
            table.note(f"{meaning}: {listing(marked, 30)}. See {mark!r} in the draft.")
    return "\n".join([_OPENING, *sections.values()])


def _section(table: Table, name: str) -> list[str]:
    lines = [f"[variables.{toml_key(name)}]"]
    label = table.labels.get(name)
    lines.append(f"label = {toml_text(label)}" if label else f"# label = {toml_text(name)}")
    kind = table.kind(name)
    try:
        if reason := reason_to_set_aside(table, name):
            lines.append(f"# Set aside, unless it is the outcome: {reason}.")
            return [*lines, '# role = "predictor"            # if it is a true predictor']
        return lines + _description(table, name, kind)
    except DataError as error:
        return [*lines, *(f"# TO MEND: {line}" for line in str(error).splitlines())]


def _description(table: Table, name: str, kind: Kind) -> list[str]:
    column = table.typed(name)
    lines = [f"# {_KINDS[kind]}, missing in {column.isna().mean():.0%} of rows."]
    counts = column.value_counts(sort=False).sort_index()
    if kind == "number":
        if len(counts) <= _MOST_CODES and not np.any(counts.index % 1):
            lines += [
                f"# CHECK: only {len(counts)} different whole numbers. They may be category codes;",
                "# if so, and their order means nothing, use the next line.",
                '# type = "category"',
            ]
        return [*lines, '# unit = ""', "# range = [lowest, highest]", "# thresholds = []"]
    if kind == "category":
        common = [toml_text(level) for level, count in counts.items() if count >= _FEWEST_TO_NAME]
        if rare := len(counts) - len(common):
            lines.append(f"# Values: {', '.join([*common, f'{rare} rare'])}.")
        else:
            lines.append(f"# levels = [{', '.join(common)}]")
        if common and all(level.isdigit() for level in counts.index):
            blanks = ", ".join(f'{level} = ""' for level in common)
            lines += [
                "# CHECK: these are category codes. Say what they mean:",
                f"# level_labels = {{ {blanks} }}",
            ]
    return lines
