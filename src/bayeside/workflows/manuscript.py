"""A study's results as a paper to be finished in Word."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

from bayeside.core.errors import DataError
from bayeside.core.files import MANUSCRIPT
from bayeside.core.messages import Language, Message, Place
from bayeside.report import Report
from bayeside.report.manuscript import FORMAT, manuscript
from bayeside.report.word import word_file


def manuscript_file(results: object, language: Language) -> bytes:
    """`results` is a folder of results, a file in one, or a `Results`."""
    if isinstance(report := getattr(results, "report", None), Report):
        return word_file(manuscript(report), language)
    if not isinstance(results, str | PathLike):
        raise DataError(Message("workflows.manuscript.needs_results"))
    folder = Path(results).parent if Path(results).is_file() else Path(results)
    try:
        saved: Any = json.loads((folder / MANUSCRIPT).read_bytes())
        if saved["format"] == FORMAT:
            return word_file(saved, language)
    except FileNotFoundError:
        raise DataError(Message("workflows.manuscript.missing", Place(str(folder)))) from None
    except (ValueError, LookupError, TypeError, ImportError):
        pass
    raise DataError(Message("workflows.manuscript.unreadable", Place(str(folder / MANUSCRIPT))))
