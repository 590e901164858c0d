import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bayeside.core import files
from bayeside.core.errors import DataError
from bayeside.core.files import write_file, write_folder


def run(mark):
    return {"report.html": mark, "model.json": mark, "tables/a.csv": mark}


def visible(folder):
    paths = (p.relative_to(folder) for p in folder.rglob("*") if p.is_file())
    return {
        p.as_posix(): (folder / p).read_text("utf-8-sig")
        for p in paths
        if not str(p).startswith(".")
    }


def test_a_run_replaces_the_last_and_leaves_other_files_alone(tmp_path):
    write_folder(tmp_path, run("old") | {"tables/gone.csv": "old", "tables/edited.csv": "old"})
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "tables/edited.csv").write_text("mine")
    write_file(tmp_path / "card.html", "card")
    write_folder(tmp_path, run("new"))
    others = {"notes.txt": "mine", "tables/edited.csv": "mine", "card.html": "card"}
    assert visible(tmp_path) == run("new") | others


@pytest.mark.parametrize("written_first", [False, True])
def test_a_foreign_or_edited_file_is_never_replaced(tmp_path, written_first):
    if written_first:
        write_folder(tmp_path, run("old"))
    (tmp_path / "tables").mkdir(exist_ok=True)
    (tmp_path / "tables/a.csv").write_text("mine")
    before = visible(tmp_path)
    with pytest.raises(DataError, match="not written by Bayeside or has been changed"):
        write_folder(tmp_path, run("new"))
    assert visible(tmp_path) == before


def test_neither_an_input_nor_a_saved_model_is_lost(tmp_path):
    write_folder(tmp_path, run("old"))
    for given in (tmp_path, tmp_path / "model.json"):
        with pytest.raises(DataError, match="is an input"):
            write_folder(tmp_path, run("new"), inputs=[given])
    with pytest.raises(DataError, match="holds a model"):
        write_folder(tmp_path, {"report.html": "validation"})
    assert visible(tmp_path) == run("old")


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("files_written", range(5))
def test_a_full_disk_or_ctrl_c_leaves_the_last_run_whole(
    tmp_path, monkeypatch, fault, files_written
):
    write_folder(tmp_path, run("old"))
    room = iter(range(files_written))

    def failing(_):
        if next(room, None) is None:
            raise fault

    monkeypatch.setattr(files, "fsync", failing)
    with pytest.raises(DataError if isinstance(fault, OSError) else KeyboardInterrupt):
        write_folder(tmp_path, run("new"))
    assert visible(tmp_path) == run("old")
    assert not list(tmp_path.glob(".bayeside-draft*"))


KILLED = """
import os, pathlib, sys
from bayeside.core import files
owner, name = (files, "fsync") if sys.argv[2] == "writing" else (pathlib.Path, "replace")
real, calls = getattr(owner, name), []
setattr(owner, name, lambda *a: os._exit(9) if calls.append(0) or len(calls) > 2 else real(*a))
files.write_folder(sys.argv[1], {"report.html": "new", "model.json": "new", "tables/a.csv": "new"})
"""


@pytest.mark.parametrize("moment", ["writing", "moving"])
def test_after_a_kill_every_file_is_whole_and_the_next_run_goes_on(tmp_path, moment):
    write_folder(tmp_path, run("old"))
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, moment]).returncode == 9
    assert set(visible(tmp_path).values()) == ({"old"} if moment == "writing" else {"old", "new"})
    write_folder(tmp_path, run("next"))
    assert visible(tmp_path) == run("next")
    assert not list(tmp_path.glob(".bayeside-draft*"))


def test_runs_at_once_never_mix(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda mark: write_folder(tmp_path, run(str(mark))), range(12)))
    assert len(set(visible(tmp_path).values())) == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permission bits")
def test_results_get_ordinary_permissions(tmp_path):
    (tmp_path / "plain").touch()
    assert write_file(tmp_path / "ours", "").stat().st_mode == (tmp_path / "plain").stat().st_mode


def everything(folder):
    paths = (path for path in folder.rglob("*") if path.name != files.LOCK)
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.mark.parametrize("locked", ["report.html", "model.json", "tables/a.csv", "tables/gone.csv"])
def test_a_file_locked_midway_leaves_the_folder_as_it_was(tmp_path, monkeypatch, locked):
    write_folder(tmp_path, run("old") | {"model.json": updated(1), "tables/gone.csv": "old"})
    before = everything(tmp_path)

    def refusing(real):
        def call(*paths, **options):
            if tmp_path / locked in map(Path, paths):
                raise PermissionError(errno.EACCES, "In use", str(tmp_path / locked))
            return real(*paths, **options)

        return call

    monkeypatch.setattr(os, "replace", refusing(os.replace))
    monkeypatch.setattr(os, "unlink", refusing(os.unlink))
    with pytest.raises(DataError, match=f"{Path(locked).name}.*close any"):
        write_folder(tmp_path, {"figures/new.svg": "new"} | run("new"))
    assert everything(tmp_path) == before


def updated(size):
    return json.dumps({"model": {"sources": [{"kind": "update", "size": size}]}})


def test_an_updated_model_outlives_every_later_run(tmp_path):
    for size in (1, 1, 2):
        write_folder(tmp_path, {"model.json": updated(size), "model.private.json": str(size)})
    write_folder(tmp_path, run("cohort"))
    write_folder(tmp_path, run("again"))
    kept = [visible(folder) for folder in (tmp_path / "replaced").iterdir()]
    assert sorted(kept, key=str) in (
        expected := [{"model.json": updated(n), "model.private.json": str(n)} for n in (1, 2)],
        expected[::-1],
    )
    assert not (tmp_path / "model.private.json").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permission bits")
def test_files_are_staged_in_an_ordinary_folder(tmp_path, monkeypatch):
    (tmp_path / "plain").mkdir()
    modes = set()
    drafts = (tmp_path / "out").glob
    monkeypatch.setattr(
        files, "fsync", lambda _: modes.update(p.stat().st_mode for p in drafts(".*draft*"))
    )
    write_folder(tmp_path / "out", run("new"))
    assert modes == {(tmp_path / "plain").stat().st_mode}


def test_only_csv_files_get_a_byte_order_mark(tmp_path):
    write_folder(tmp_path, run("é"))
    assert (tmp_path / "tables/a.csv").read_bytes() == b"\xef\xbb\xbf\xc3\xa9"
    assert (tmp_path / "report.html").read_bytes() == b"\xc3\xa9"
