"""The private file beside a model: what it takes to know that model's patients again.

Whoever holds it can test a guess at a patient's row. So it is never part of a model file, a
report, an export or a pickle.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from bayeside.core.files import MODEL, StrPath, as_json, private_name, within
from bayeside.model.format.storage import model_in
from bayeside.model.model import RiskModel

FORMAT = "bayeside-private-1"
WARNING = "Keep this file as private as the register. To share the model, send its own file alone."


@dataclass(frozen=True)
class Roster:
    """The patients of one of a model's sources, as keyed hashes."""

    # How many of the model's fingerprints are of earlier patients.
    follows: int
    size: int
    outcomes: Sequence[str]
    columns: Sequence[str]
    # Those of them that held categories or whole numbers.
    discrete: Sequence[str]
    # The column that told the patients apart, if there was one.
    identifier: str | None
    key: str = field(repr=False)
    # In base 64: the array (match key, patient) that `fitting/linkage.py` makes.
    hashes: str = field(repr=False)
    # For a batch of an update, the text of the model file before it.
    before: str | None = field(default=None, repr=False)

    def model_before(self) -> RiskModel:
        return model_in(json.loads(self.before or ""))


def with_private_file(name: str, model_text: str, rosters: Sequence[Roster]) -> dict[str, str]:
    """By name, a model's file and, if it has learned from patients, its private file."""
    if not rosters:
        return {name: model_text}
    body = [asdict(roster) for roster in rosters]
    checksum = _checksum(model_text, body)
    document = {"format": FORMAT, "warning": WARNING, "sha256": checksum, "rosters": body}
    return {name: model_text, private_name(name): as_json(document)}


def rosters_beside(path: StrPath) -> tuple[Roster, ...]:
    """A private file that is absent, damaged or another model's gives none."""
    file = within(path, MODEL)
    with suppress(OSError, ValueError, KeyError, TypeError):
        document = json.loads(file.with_name(private_name(file.name)).read_bytes())
        checksum = _checksum(file.read_bytes(), document["rosters"])
        if (document["format"], document["sha256"]) == (FORMAT, checksum):
            return tuple(Roster(**roster) for roster in document["rosters"])
    return ()


def _checksum(model_text: str | bytes, body: object) -> str:
    """It covers the model's own checksum, and so ties the two files together."""
    content = json.dumps([json.loads(model_text)["sha256"], body], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()
