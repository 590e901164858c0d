"""Reading and writing the model file: versioned JSON with a checksum. Nothing in it is run."""

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bayeside import __version__
from bayeside.core.errors import DataError, LimitError
from bayeside.core.files import MODEL, StrPath, within
from bayeside.core.messages import Message
from bayeside.model.format.migrations import VERSION, migrated
from bayeside.model.format.schema import ModelRecord
from bayeside.model.model import HoldsModel, RiskModel

ModelSource = StrPath | HoldsModel

FORMAT = "bayeside-model"
MOST_BYTES = 200_000_000
_ENVELOPE = {
    "format": {"const": FORMAT},
    "version": {"const": VERSION},
    "written_by": {"type": "string"},
    "sha256": {"type": "string"},
    "model": {},
}


def dumps(model: RiskModel) -> str:
    """The text of a model file. The same model always gives the same text."""
    record = ModelRecord.model_validate(model, from_attributes=True, by_alias=False, by_name=True)
    body = record.model_dump(mode="json", by_alias=True, exclude_none=True)
    body["study"] = model.study.model_dump(mode="json", exclude_defaults=True)
    document = dict(
        zip(_ENVELOPE, (FORMAT, VERSION, __version__, _checksum(body), body), strict=True)
    )
    return json.dumps(document, separators=(",", ":"), allow_nan=False) + "\n"


def load(path: StrPath) -> RiskModel:
    """Open a model file of any released format, or the `model.json` in a folder of results."""
    file = within(path, MODEL)
    document = _document(file)
    unknown = sorted(document.keys() - _ENVELOPE.keys())
    try:
        if not unknown:
            return model_in(document)
    except ValidationError as error:
        unknown = [".".join(map(str, ("model", *error.errors()[0]["loc"])))]
    except (LookupError, TypeError, AttributeError, ValueError):
        unknown = ["model"]
    raise DataError(Message("model.file.not_understood", file=file.name, key=unknown[0]))


def model_in(document: dict[str, Any]) -> RiskModel:
    body = migrated(document["model"], document["version"])
    model: RiskModel = ModelRecord.model_validate(body).built()
    return model


def open_model(given: ModelSource) -> RiskModel:
    """The model that a user gives to a job."""
    if isinstance(given, str | PathLike):
        return load(given)
    if not hasattr(given, "__risk_model__"):
        raise DataError(Message("model.not_a_model", given=type(given).__name__))
    return given.__risk_model__()


def schema() -> dict[str, Any]:
    """The JSON Schema of a model file."""
    body = ModelRecord.model_json_schema()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": body.pop("$defs"),
        "title": "Bayeside model file",
        "type": "object",
        "required": list(_ENVELOPE),
        "additionalProperties": False,
        "properties": _ENVELOPE | {"model": body},
    }


def _document(file: Path) -> dict[str, Any]:
    """The file's JSON, once it is known to be ours, of a known version and undamaged."""
    try:
        if file.stat().st_size > MOST_BYTES:
            raise LimitError(Message("model.file.too_large", file=file.name, limit=MOST_BYTES))
        document = json.loads(file.read_bytes())
    except OSError as error:
        raise DataError(
            Message("model.file.cannot_open", file=str(file), reason=error.strerror)
        ) from None
    except LimitError:
        raise
    except (ValueError, RecursionError):
        raise DataError(Message("model.file.not_whole", file=file.name)) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise DataError(Message("model.file.not_ours", file=file.name))
    if type(version := document.get("version")) is not int or version < 1:
        raise DataError(Message("model.file.no_version", file=file.name, version=str(version)))
    if version > VERSION:
        raise DataError(Message("model.file.newer", file=file.name, version=version, known=VERSION))
    if document.get("sha256") != _checksum(document.get("model")):
        raise DataError(Message("model.file.edited", file=file.name))
    return document


def _checksum(body: object) -> str:
    # Of the content rather than the bytes, so that a change of line ends or layout is harmless.
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
