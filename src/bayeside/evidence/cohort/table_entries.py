"""How the entries of a model's tables vary over bootstrap resamples, its arcs being kept."""

import numpy as np
import pandas as pd

from bayeside.core.arrays import Integers
from bayeside.fitting.sample import Sample
from bayeside.model import RiskModel
from bayeside.model.coefficients import table_entries
from bayeside.validation.resampling import resampled
from bayeside.validation.variability import PERCENTILES


def entry_ranges(
    model: RiskModel, sample: Sample, group: Integers, resamples: int, seed: int
) -> pd.DataFrame:
    """Each entry's `probability`, with its `sd`, `low` and `high`. `sample` made the tables."""
    rng, tables = np.random.default_rng(seed), model.network.tables.values()
    cells = [sample.cells([*node.parents, node.name]) for node in tables]
    drawn = [np.empty((resamples, *node.counts.shape)) for node in tables]
    for draw in range(resamples):
        times = np.bincount(resampled(group, rng), minlength=len(group))
        for own, counts in zip(cells, drawn, strict=True):
            counts[draw] = sample.tallied(*own, times)
    for node, own, counts in zip(tables, cells, drawn, strict=True):
        # Whatever a table holds beyond its patients is its prior, and stays.
        counts[:] = (node.counts - sample.tallied(*own) + counts).clip(1e-9)
        counts /= counts.sum(axis=-1, keepdims=True)
    entries = pd.DataFrame(entry for node in tables for entry in table_entries(model, node))
    every = np.hstack([counts.reshape(resamples, -1) for counts in drawn])
    low, high = np.quantile(every, PERCENTILES, axis=0)
    return (
        entries.drop(columns="reference").assign(sd=every.std(axis=0), low=low, high=high).round(3)
    )
