"""Every example in the manual runs, in order, in an empty folder with the demonstration data."""

import logging
import re
import shlex
import shutil
from pathlib import Path

import pytest

import bayeside
from bayeside.jobs import every_job

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(\w+)(?: title=\"([^\"]+)\")?\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    blocks = FENCE.findall(page.read_text(encoding="utf-8"))
    return [block for block in blocks if block[1] or block[0] in ("python", "sh")]


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = FENCE.sub("", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\((?!http|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_option_in_the_manual_exists(bayeside_command):
    option = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
    helps = [bayeside_command(name, "--help").out for name in ("app", *every_job())]
    prose = [FENCE.sub("", page.read_text(encoding="utf-8")) for page in PAGES]
    assert set(option.findall(" ".join(prose))) <= {"--help", *option.findall(" ".join(helps))}
