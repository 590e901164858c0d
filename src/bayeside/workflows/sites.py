"""Telling a model where its patients are."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing, suggestion
from bayeside.model import RiskModel
from bayeside.model.outcome import Labelled
from bayeside.model.sites import AVERAGE_SITE, SITE, Sites
from bayeside.reading.rare import patients_of, patients_with
from bayeside.reading.sites import nameable, site_named
from bayeside.reading.table import Table


def located(model: RiskModel, at: str | None, column: str | None = None) -> RiskModel:
    """The model of the site `at`; or else one that reads each row's site from `column`."""
    if at is None:
        return reading_sites(model, column)
    if column is not None:
        raise DataError(Message("workflows.site.both"))
    known = model.sites.names if model.sites else ()
    if (name := site_named(at, known)) in known:
        said = Message("workflows.site.own", site=name)
        return replace(model.at(name), cautions=(said, *model.cautions))
    if not known:
        progress.note(Message("workflows.site.none", site=name))
        return model
    progress.note(_new_site(name, known))
    return replace(model, sites=None, cautions=(AVERAGE_SITE, *model.cautions))


def _new_site(name: str, known: tuple[str, ...]) -> Message:
    hint = suggestion(name, known)
    return Message("workflows.site.new", site=name, sites=listing(known, 8), hint=hint)


def reading_sites(model: RiskModel, column: str | None) -> RiskModel:
    """With the column that a file has for its sites."""
    if column is None:
        return model
    return replace(model, sites=replace(model.sites or Sites(), column=column))


def placed(
    model: RiskModel,
    table: Table | None,
    at: str | None,
    column: str | None,
    *,
    learning: bool = True,
) -> tuple[RiskModel, Table | None]:
    """A model that reads each patient's site from a table, and that table."""
    if at is None and column is None:
        return model, table
    if at is not None and column is not None:
        raise DataError(Message("workflows.site.both"))
    if table is None:
        raise DataError(Message("workflows.site.timeline"))
    if column is not None:
        return reading_sites(model, table.require(column)), table
    sites = model.sites or Sites()
    if not (name := site_named(at, sites.names)):
        raise DataError(Message("workflows.site.blank"))
    if sites.names and name not in sites.names:
        hint = suggestion(name, sites.names)
        joins = Message("workflows.site.joins", site=name, hint=hint)
        progress.note(joins if learning else _new_site(name, sites.names))
    return replace(model, sites=sites), table.with_column(SITE, pd.Series(name, table.index))


def with_nameable_sites(patients: Labelled, model: RiskModel, table: Table | None) -> Labelled:
    """A new site that has very few patients in a batch joins the model unnamed."""
    if table is None or model.sites is None or SITE not in patients.prepared:
        return patients
    sites, whose = patients.prepared[SITE], patients_of(table)
    whose = whose[table.index.isin(sites.index)]
    counts = patients_with(sites.array.codes, whose, len(sites.cat.categories))
    counts = np.where(sites.cat.categories.isin(model.sites.names), len(table), counts)
    return patients._replace(
        prepared=patients.prepared.assign(**{SITE: nameable(sites, counts, table)})
    )
