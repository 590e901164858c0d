"""Writing results so that no failure and no careless path loses anything.

A hidden manifest in each folder lists the files that we wrote there, by checksum. Only those,
unchanged since, are ever replaced. New files are written in full before any is moved in, and if
one cannot be, those that were are put back.
"""

import hashlib
import json
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from os import PathLike, fsync
from pathlib import Path
from typing import Any
from uuid import uuid4

from bayeside.core import progress
from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import Message, Place

Content = str | bytes
StrPath = str | PathLike[str]

MANIFEST = ".bayeside-files.json"
LOCK = ".bayeside-lock"
STAGING = ".bayeside-draft"
MODEL = "model.json"
SUMMARY = "results.json"
MANUSCRIPT = "manuscript.json"
# Where an updated model goes when another file takes its place.
REPLACED = "replaced"
# These describe one run together, so `write_file` never replaces one of them.
RUN_FILES = ("report.html", SUMMARY, MODEL)


def write_file(path: StrPath, content: Content, *, inputs: Iterable[object] = ()) -> Path:
    """Write one file. No path among `inputs` is replaced."""
    target = Path(path)
    _commit(target.parent, {target.name: content}, "single", list(inputs))
    return target


def write_files(folder: Path, files: Mapping[str, Content]) -> None:
    """As `write_file`, for files that belong together: all are written, or none."""
    _commit(folder, files, "single", [])


def within(given: StrPath, name: str) -> Path:
    """The file that was given, or the one of this name if that was a folder of results."""
    return Path(given) / name if Path(given).is_dir() else Path(given)


def private_name(model_file: str) -> str:
    """What the private file beside a model's is called."""
    return f"{model_file.removesuffix('.json')}.private.json"


def replace_file(path: Path, content: Content) -> None:
    """Write a working file of our own. It is moved in whole, so a crash leaves the last one."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _write_to_disk(draft, content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        place = Place(str(path))
        raise DataError(Message("core.cannot_write", place, cause=error.strerror)) from None


def write_folder(
    folder: StrPath, files: Mapping[str, Content], *, inputs: Iterable[object] = ()
) -> Path:
    """Write one run's results, named by their paths in `folder`, in place of the last run's."""
    inputs = list(inputs)
    check_folder(folder, builds_model=MODEL in files, inputs=inputs)
    before = _read_manifest(Path(folder))["results"].get(MODEL)
    _commit(Path(folder), files, "results", inputs)
    _note_old_exports(Path(folder), before, files)
    return Path(folder)


def check_folder(
    folder: StrPath | None, *, builds_model: bool, inputs: Iterable[object] = ()
) -> None:
    """Refuse, before any work is done, a folder that the results could not safely go in."""
    if folder is None:
        return
    if (folder := Path(folder)).is_file():
        raise DataError(Message("core.out_is_file", Place(str(folder))))
    if not folder.exists():
        return
    with _locked(folder):
        manifest = _read_manifest(folder)
        if not builds_model and MODEL in manifest["results"] and (folder / MODEL).exists():
            raise DataError(Message("core.out_holds_model", Place(str(folder))))
        names = ["report.html", SUMMARY, *[MODEL, "calculator.html"] * builds_model]
        refuse(_conflicts(folder, names, manifest, list(inputs)))


def as_json(document: object) -> str:
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _commit(folder: Path, files: Mapping[str, Content], kind: str, inputs: list[object]) -> None:
    contents = {name: _encoded(name, content) for name, content in files.items()}
    written = {name: [hashlib.sha256(content).hexdigest()] for name, content in contents.items()}
    with _locked(folder):
        manifest = _read_manifest(folder)
        refuse(_conflicts(folder, contents, manifest, inputs))
        refuse(
            Message("core.out_belongs_to_results", Place(str(folder / name)))
            for name in contents.keys() & manifest["results"].keys() & set(RUN_FILES)
            if kind == "single" and (folder / name).exists()
        )
        old = manifest[kind]
        stale = [name for name in old if kind == "results" and name not in contents]
        # While files move, the manifest owns both versions, so a run after a kill can go on.
        during = old | {name: [*old.get(name, ()), *new] for name, new in written.items()}
        after = {name: sums for name, sums in old.items() if name not in stale} | written
        kept: dict[str, bytes] = {}
        for name in (*contents, *stale):
            kept |= _updated_model(folder / name, contents.get(name))
        gone = [name for name in stale if not any(_conflicts(folder, [name], manifest, inputs))]
        changes = [
            *kept.items(),
            (MANIFEST, as_json(manifest | {kind: during}).encode()),
            *contents.items(),
            *((name, None) for name in gone if (folder / name).exists()),
            (MANIFEST, as_json(manifest | {kind: after}).encode()),
        ]
        _apply(folder, changes)
    if kept:
        progress.note(Message("core.model_kept", Place(str(folder)), path=folder / min(kept)))


def _encoded(name: str, content: Content) -> bytes:
    """Excel shows a CSV file's accents only after a byte-order mark."""
    encoding = "utf-8-sig" if name.lower().endswith(".csv") else "utf-8"
    return content.encode(encoding) if isinstance(content, str) else content


def _write_to_disk(path: Path, content: bytes) -> None:
    with path.open("wb") as stream:
        stream.write(content)
        stream.flush()
        fsync(stream.fileno())


def _updated_model(path: Path, successor: bytes | None) -> dict[str, bytes]:
    """Copies to keep, by name. Its batches may be gone, so no run can make such a model again."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        model = path.read_bytes()
        kinds = [source["kind"] for source in json.loads(model)["model"]["sources"]]
        if "update" in kinds and model != successor:
            place = f"{REPLACED}/{hashlib.sha256(model).hexdigest()[:12]}"
            files = {MODEL: path, private_name(MODEL): path.with_name(private_name(path.name))}
            return {f"{place}/{name}": f.read_bytes() for name, f in files.items() if f.exists()}
    return {}


def _apply(folder: Path, changes: Sequence[tuple[str, bytes | None]]) -> None:
    """Make each change in turn, or else none. A content of None removes the file."""
    for abandoned in folder.glob(f"{STAGING}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # No temporary folder: on Windows, its owner-only permissions would follow the files.
    (staging := folder / f"{STAGING}-{uuid4().hex[:8]}").mkdir()
    try:
        for number, (_, content) in enumerate(changes):
            if content is not None:
                _write_to_disk(staging / str(number), content)
        with _uninterrupted(), ExitStack() as undo:
            for number, (name, content) in enumerate(changes):
                path, backup = folder / name, staging / f"{number}.old"
                for parent in (p for p in reversed(path.parents) if not p.exists()):
                    parent.mkdir()
                    undo.callback(parent.rmdir)
                if existed := path.exists():
                    shutil.copy2(path, backup)
                if content is None:
                    path.unlink()
                else:
                    (staging / str(number)).replace(path)
                undo.callback(partial(backup.replace, path) if existed else path.unlink)
            undo.pop_all()
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _note_old_exports(folder: Path, model_before: list[str] | None, written: Iterable[str]) -> None:
    """Warn of cards and forms that were exported from the model that has just been replaced."""
    manifest = _read_manifest(folder)
    others = sorted(manifest["single"].keys() - set(written))
    names = [n for n in others if not n.endswith((".toml", ".json")) and (folder / n).exists()]
    if names and model_before not in (None, manifest["results"].get(MODEL)):
        progress.note(Message("core.old_exports", Place(str(folder)), names=names))


def _conflicts(
    folder: Path, names: Iterable[str], manifest: dict[str, Any], inputs: list[object]
) -> Iterator[Message]:
    given = [within(path, MODEL) for path in inputs if isinstance(path, str | PathLike)]
    for name in names:
        if not (path := folder / name).exists():
            continue
        ours = [*manifest["results"].get(name, ()), *manifest["single"].get(name, ())]
        if any(other.exists() and path.samefile(other) for other in given):
            yield Message("core.out_is_input", Place(str(path)))
        elif path.is_dir() or hashlib.sha256(path.read_bytes()).hexdigest() not in ours:
            yield Message("core.out_not_ours", Place(str(path)))


def _read_manifest(folder: Path) -> dict[str, dict[str, list[str]]]:
    # Without a readable manifest nothing counts as ours, which is the safe side.
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        stored = json.loads((folder / MANIFEST).read_bytes())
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
        place = Place(str(error.filename2 or error.filename or folder))
        raise DataError(Message("core.cannot_write", place, cause=error.strerror)) from None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C while files are moved in, so that a folder never mixes two runs."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
