"""From each earlier format of the model file to the next. These read and write plain JSON."""

from collections.abc import Callable
from typing import Any

Body = dict[str, Any]

# Format 1 held cautions as sentences. An update must know these two again, to withdraw them.
_CODES_IN_1 = {
    "No local patient has had the event yet, so differences in risk are not confirmed here.": (
        "updating.no_events_yet"
    ),
    "Every local patient so far had the event: if the others were not yet counted, risks "
    "are far too high.": "updating.only_events_yet",
}
_RENAMED_IN_2 = {"lens": "reparameterisation", "pull": "natural_parameter"}


def migrated(body: Body, version: int) -> Body:
    """A model of format `version`, in the current format."""
    for migration in _MIGRATIONS[version - 1 :]:
        body = migration(body)
    return body


def _from_1(body: Body) -> Body:
    def coded(text: str | dict[str, str]) -> Body:
        if code := _CODES_IN_1.get(text if isinstance(text, str) else text.get("en", "")):
            return {"code": code, "parameters": {}}
        return {"code": "core.text", "parameters": {"text": text}}

    history = dict(body["history"])
    history["provisional_cautions"] = list(map(coded, history["provisional_cautions"]))
    history["states"] = {
        outcome: {_RENAMED_IN_2.get(key, key): value for key, value in state.items()}
        for outcome, state in history.pop("beliefs").items()
    }
    return body | {"cautions": list(map(coded, body["cautions"])), "history": history}


_MIGRATIONS: tuple[Callable[[Body], Body], ...] = (_from_1,)
VERSION = len(_MIGRATIONS) + 1
