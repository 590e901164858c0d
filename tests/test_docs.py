"""Every example in the manual runs, in order, in an empty folder with the demonstration data."""

import logging
import re
import shlex
import shutil
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pytest

import bayeside
from bayeside.core.messages import catalogue
from bayeside.jobs import every_job

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(\w+)(?: title=\"([^\"]+)\")?\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them of the headings, where a repeated one gets -1, -2 and so on."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    slugs = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {*slugs, *(f"{slug}-{n}" for slug, count in slugs.items() for n in range(1, count))}


def links(page):
    """Each local link's file, and its anchor or ""."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / (path or page.name)).resolve(), unquote(at)) for path, at in found]


def examples(page):
    blocks = FENCE.findall(page.read_text(encoding="utf-8"))
    return [block for block in blocks if block[1] or block[0] in ("python", "sh")]


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch, bayeside_command):
    demos = Path(bayeside.__file__).parent / "workflows" / "demos"
    shutil.copytree(
        demos, tmp_path, ignore=shutil.ignore_patterns("*.py", "__*"), dirs_exist_ok=True
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("bayeside"), "filters", [])
    names = {}
    for language, title, text in examples(page):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
        else:
            for line in text.replace("\\\n", " ").splitlines():
                if words := shlex.split(line, comments=True):
                    kept = words.pop() if words[-2:-1] == [">"] else None
                    assert words[0] == "bayeside", line
                    ran = bayeside_command(*words[1 : -1 if kept else None])
                    assert ran.code == 0, f"{line}\n{ran.err}"
                    if kept:
                        Path(kept).write_text(ran.out, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_text_names_each_example_s_file(page):
    """GitHub does not show a block's title."""
    titles = [title for _, title, _ in examples(page) if title]
    assert [title for title in titles if f"`{title}`" not in prose(page)] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    assert [path for path, _ in links(page) if not path.exists()] == []
    assert [(path, at) for path, at in links(page) if at and at not in anchors(path)] == []


def test_another_page_leads_to_each():
    linked = {path for page in PAGES for path, _ in links(page) if path != page}
    assert [name_of(page) for page in PAGES[1:] if page not in linked] == []


@pytest.mark.parametrize(("page", "language"), [("app.md", "en"), ("fr/application.md", "fr")])
def test_the_walk_quotes_the_labels_of_the_app(page, language):
    def spaced(texts):
        return {" ".join(text.split()) for text in texts}

    quoted = spaced(re.findall(r"\*\*(.+?)\*\*", prose(ROOT / "docs" / page)))
    labels = [*catalogue("webapp", language).values(), *catalogue("jobs", language).values()]
    assert quoted
    assert quoted - spaced(labels) == set()


def test_every_picture_is_shown():
    shown = {path for page in PAGES for path, _ in links(page)}
    assert set((ROOT / "docs" / "images").rglob("*.png")) <= shown


def test_every_option_in_the_manual_exists(bayeside_command):
    option = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
    helps = [bayeside_command(name, "--help").out for name in ("app", *every_job())]
    named = option.findall(" ".join(map(prose, PAGES)))
    assert set(named) <= {"--help", *option.findall(" ".join(helps))}
