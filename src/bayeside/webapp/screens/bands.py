"""What to do at each level of risk: the team's bands and advice, a row each."""

from typing import Any

from starlette.responses import Response

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, languages
from bayeside.webapp.drafts import Draft
from bayeside.webapp.projects import Missing
from bayeside.webapp.runs import typed_number
from bayeside.webapp.screens.data import opened
from bayeside.webapp.visits import RUN, Visit, on


@on("GET", RUN + "/bands")
def bands(visit: Visit) -> Response:
    draft = opened(visit)
    study, targets = draft.whole_study, draft.model.targets if draft.model else ()
    outcomes = {target.name: study.labels(target.name) for target in targets}
    return visit.show("bands.html", bands=study.risk_bands, outcomes=outcomes)


@on("POST", RUN + "/bands/{number}")
def write_band(visit: Visit) -> None:
    """The number after the last band's adds one."""
    draft = opened(visit)
    every, at = _declared(visit, draft)
    band: dict[str, Any] = {}
    for key in ("label", "advice"):
        texts = {code: visit.text(f"{key}-{code}") for code in languages()}
        band[key] = {code: text for code, text in texts.items() if text}
    if not (start := visit.text("from").removesuffix("%")):
        if at == len(every) and not any(band.values()):
            return
        raise DataError(Message("webapp.bands.no_start"))
    band["outcome"] = visit.text("outcome")
    every[at : at + 1] = [
        {"from_percent": typed_number(start)} | {k: v for k, v in band.items() if v}
    ]
    _save(draft, every)


@on("POST", RUN + "/bands/{number}/remove")
def remove_band(visit: Visit) -> None:
    draft = opened(visit)
    every, at = _declared(visit, draft)
    _save(draft, every[:at] + every[at + 1 :])


def _declared(visit: Visit, draft: Draft) -> tuple[list[dict[str, Any]], int]:
    """The bands so far, which may be a finished model's, and the place of the one meant."""
    every = [band.model_dump(exclude_none=True) for band in draft.whole_study.risk_bands]
    if (number := visit.part("number")) not in map(str, range(len(every) + 1)):
        raise Missing(number)
    return every, int(number)


def _save(draft: Draft, every: list[dict[str, Any]]) -> None:
    """An empty list is written too, since it takes away a finished model's bands."""
    from bayeside.workflows.editing import setting

    draft.edit(setting(["risk_bands"], every))
