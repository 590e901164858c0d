"""Opening a user's file: its encoding, and failures in plain words."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place


def encoding_of(sample: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # Ranked by this order: the library's own favourite takes short UTF-8 texts for Windows-1252.
    codecs = {"ascii": "utf-8", "utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "cp1252"}
    fits = from_bytes(sample, cp_isolation=[*codecs], threshold=100, preemptive_behaviour=False)
    if not fits:
        raise DataError(Message("core.not_text", Place(name)))
    return codecs[min((fit.encoding for fit in fits), key=[*codecs].index)]


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise DataError(Message("core.no_file", Place(str(path)))) from None
    except (OSError, EOFError, zlib.error) as error:
        detail = getattr(error, "strerror", None) or str(error)
        cause = Message("core.is_folder") if path.is_dir() else detail
        raise DataError(Message("core.cannot_read", Place(str(path)), cause=cause)) from None
