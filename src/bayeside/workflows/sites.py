"""Telling a model where its patients are."""

from dataclasses import replace

from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing, suggestion
from bayeside.model import RiskModel
from bayeside.model.sites import AVERAGE_SITE, Sites
from bayeside.reading.sites import site_named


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
    hint = suggestion(name, known)
    progress.note(Message("workflows.site.new", site=name, sites=listing(known, 8), hint=hint))
    return replace(model, sites=None, cautions=(AVERAGE_SITE, *model.cautions))


def reading_sites(model: RiskModel, column: str | None) -> RiskModel:
    """With the column that a file has for its sites, which it must then have."""
    if column is None:
        return model
    return replace(model, sites=replace(model.sites or Sites(), column=column, required=True))
