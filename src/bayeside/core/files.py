"""Writing results so that no failure and no careless path loses anything.

A hidden ledger in each folder lists the files that we wrote there, by checksum. Only those,
unchanged since, are ever replaced. New files are written in full before any is moved in.
"""

import hashlib
import json
import re
import shutil
import signal
import tempfile
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike, fsync
from pathlib import Path
from typing import Any

import pandas as pd

from bayeside.core import progress
from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import Message

Content = str | bytes
StrPath = str | PathLike[str]

LEDGER = ".bayeside-files.json"
LOCK = ".bayeside-lock"
DRAFT = ".bayeside-draft-"
MODEL = "model.json"
# These tell of one run together, so a single file never takes the place of one.
RECORD = ("report.html", "results.json", MODEL)


def write_file(path: StrPath, content: Content, *, inputs: Iterable[object] = ()) -> Path:
    """Write one file. No path among `inputs` is replaced."""
    target = Path(path)
    _commit(target.parent, {target.name: content}, "single", list(inputs))
    return target


def write_folder(
    folder: StrPath, files: Mapping[str, Content], *, inputs: Iterable[object] = ()
) -> Path:
    """Write one run's results, named by their paths in `folder`, in place of the last run's."""
    inputs = list(inputs)
    check_folder(folder, builds_model=MODEL in files, inputs=inputs)
    before = _read_ledger(Path(folder))["results"].get(MODEL)
    _commit(Path(folder), files, "results", inputs)
    _note_old_exports(Path(folder), before, files)
    return Path(folder)


def check_folder(folder: StrPath, *, builds_model: bool, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work is done, a folder that the results could not safely go in."""
    folder = Path(folder)
    if folder.is_file():
        raise DataError(f"{folder} is a file. Give --out a folder.")
    if not folder.exists():
        return
    with _locked(folder):
        ledger = _read_ledger(folder)
        if not builds_model and MODEL in ledger["results"] and (folder / MODEL).exists():
            raise DataError(
                f"{folder} holds a model and its report, which these results would replace. "
                "Give --out another folder."
            )
        names = ["report.html", "results.json", *[MODEL, "calculator.html"] * builds_model]
        refuse(_obstacles(folder, names, ledger, list(inputs)))


def as_json(document: object) -> str:
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _commit(folder: Path, files: Mapping[str, Content], kind: str, inputs: list[object]) -> None:
    contents = {name: c.encode() if isinstance(c, str) else c for name, c in files.items()}
    written = {name: [hashlib.sha256(content).hexdigest()] for name, content in contents.items()}
    with _locked(folder):
        for abandoned in folder.glob(f"{DRAFT}*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=DRAFT) as scratch:
            ledger = _read_ledger(folder)
            refuse(_obstacles(folder, contents, ledger, inputs))
            refuse(
                f"{folder / name} belongs to the results in that folder. Choose another --out."
                for name in contents.keys() & ledger["results"].keys() & set(RECORD)
                if kind == "single" and (folder / name).exists()
            )
            old = ledger[kind]
            stale = [name for name in old if kind == "results" and name not in contents]
            # While files move, the ledger owns both versions, so a run after a kill can go on.
            during = old | {name: [*old.get(name, ()), *new] for name, new in written.items()}
            after = {name: sums for name, sums in old.items() if name not in stale} | written
            moves = [
                (LEDGER, as_json(ledger | {kind: during}).encode()),
                *contents.items(),
                (LEDGER, as_json(ledger | {kind: after}).encode()),
            ]
            for number, (name, content) in enumerate(moves):
                (folder / name).parent.mkdir(exist_ok=True)
                with (Path(scratch) / str(number)).open("wb") as draft:
                    draft.write(content)
                    draft.flush()
                    fsync(draft.fileno())
            with _uninterrupted():
                for name in stale:
                    if not any(_obstacles(folder, [name], ledger, inputs)):
                        (folder / name).unlink(missing_ok=True)
                for number, (name, _) in enumerate(moves):
                    (Path(scratch) / str(number)).replace(folder / name)


def _note_old_exports(folder: Path, model_before: list[str] | None, written: Iterable[str]) -> None:
    """A card or form from the last model would pass for one from the model now beside it."""
    ledger = _read_ledger(folder)
    others = sorted(ledger["single"].keys() - set(written))
    names = [n for n in others if not n.endswith((".toml", ".json")) and (folder / n).exists()]
    if names and model_before not in (None, ledger["results"].get(MODEL)):
        progress.note(
            f"The model in {folder} has changed, but not {', '.join(names)}. Whatever was "
            "exported from the old model still gives its risks: export it again."
        )


def _obstacles(
    folder: Path, names: Iterable[str], ledger: dict[str, Any], inputs: list[object]
) -> Iterator[str]:
    given = [Path(path) for path in inputs if isinstance(path, str | PathLike)]
    given = [path / MODEL if path.is_dir() else path for path in given]
    for name in names:
        if not (path := folder / name).exists():
            continue
        ours = [*ledger["results"].get(name, ()), *ledger["single"].get(name, ())]
        if any(other.exists() and path.samefile(other) for other in given):
            yield f"{path} is an input of this run and is never overwritten. Choose another --out."
        elif path.is_dir() or hashlib.sha256(path.read_bytes()).hexdigest() not in ours:
            yield (
                f"{path} exists, and was not written by Bayeside or has been changed since. "
                "Move it away, or choose another --out."
            )


def _read_ledger(folder: Path) -> dict[str, dict[str, list[str]]]:
    # Without a readable ledger nothing counts as ours, which is the safe side.
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        stored = json.loads((folder / LEDGER).read_bytes())
        inside = folder.resolve()
        return {
            kind: {
                name: list(sums)
                for name, sums in stored[kind].items()
                if (folder / name).resolve().is_relative_to(inside)
            }
            for kind in ("results", "single")
        }
    return {"results": {}, "single": {}}


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold the folder against other runs, and put any failure to write in plain words."""
    from filelock import FileLock

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / LOCK):
            yield
    except OSError as error:
        raise DataError(
            f"Cannot write to {error.filename2 or folder}: {error.strerror}. Free some space, "
            "close any of its files that are open, or choose another --out."
        ) from None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C comes too late once files have begun to move: finish, so that they belong together."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?( \(-?[\d.]+ to -?[\d.]+\))?")


def to_csv(table: pd.DataFrame, *, header: bool = True) -> str:
    """The table without its index."""
    safe = table.rename(columns=_as_text)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "fiubM":
            safe.isetitem(position, safe.iloc[:, position].map(_as_text))
    return safe.to_csv(index=False, header=header, lineterminator="\n", float_format="%.10g")


def _as_text(cell: object) -> object:
    cell = str(cell) if isinstance(cell, Message) else cell
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def encoding_of(sample: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # Ranked by this order: the library's own favourite takes short UTF-8 texts for Windows-1252.
    codecs = {"ascii": "utf-8", "utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "cp1252"}
    fits = from_bytes(sample, cp_isolation=[*codecs], threshold=100, preemptive_behaviour=False)
    if not fits:
        raise DataError(Message("core.not_text", file=name))
    return codecs[min((fit.encoding for fit in fits), key=[*codecs].index)]


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise DataError(f"There is no file {path}. Check its name and folder.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = "it is a folder" if path.is_dir() else getattr(error, "strerror", None) or error
        raise DataError(
            f"{path} cannot be read: {cause}. Check that it is a whole file, and that no other "
            "program has it open."
        ) from None
