"""Which site each row is from, however its name was typed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import Integers
from bayeside.core.messages import Message
from bayeside.reading.cells import FEWEST_TO_NAME
from bayeside.reading.levels import level_texts
from bayeside.reading.table import Table
from bayeside.reading.words import as_text, level_key

NAMES_THE_SITE = Message("reading.aside.site")


def site_named(name: object, known: Sequence[str]) -> str:
    """The known site that `name` spells, or else `name` itself as text."""
    text = " ".join(as_text(name).split())
    return next((site for site in known if level_key(site) == level_key(text)), text)


def read_sites(table: Table, column: str, known: Sequence[str] = ()) -> pd.Series:
    """A Categorical. Each site is spelled as in `known`, or else as most rows spell it."""
    cells = table.field(column, known).cells
    texts, spelled = level_texts(cells), {level_key(site): site for site in known}
    for at in sorted(range(len(texts)), key=lambda at: (-cells.counts[at], texts[at])):
        spelled.setdefault(level_key(texts[at]), texts[at])
    names = np.array([spelled[level_key(text)] for text in texts], object)
    return pd.Series(cells.spread(names, None), table.index, "category")


def nameable(sites: pd.Series, patients: Integers, table: Table) -> pd.Series:
    """Without the names of sites that have too few `patients` for a model to keep them."""
    few = patients < FEWEST_TO_NAME
    if count := int((patients[few] > 0).sum()):
        table.note(Message("reading.small_sites", count=count, fewest=FEWEST_TO_NAME))
        progress.note(table.notes[-1])
    return sites.cat.remove_categories(sites.cat.categories[few])
