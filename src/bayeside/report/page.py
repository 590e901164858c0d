"""A report as one self-contained page, with its tables and figures as files."""

import base64
import hashlib
import re
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from bayeside import __version__
from bayeside.core import progress
from bayeside.core.csv_text import to_csv
from bayeside.core.files import Content
from bayeside.core.messages import Language, Message, speaking, worded
from bayeside.report.content import Animation, Figure, Report, ReportTable
from bayeside.report.formatting import cell, with_app_names

MOST_ROWS_SHOWN = 80
# The page's only script. Its policy names it by its hash, so that no other can run.
SCRIPT = (
    'for(const box of document.querySelectorAll(".animation")){'
    'const slider=box.querySelector("input"),frames=box.querySelectorAll(".frame");'
    "slider.hidden=false;"
    "(slider.oninput=()=>frames.forEach((frame,n)=>frame.hidden=n!=slider.value))()}"
    'onbeforeprint=()=>document.querySelectorAll("details").forEach(part=>part.open=true)'
)


def report_files(
    report: Report, figure_kinds: Sequence[str] = (), language: Language = "en"
) -> dict[str, Content]:
    """`report.html`, `tables/*.csv` and `figures/*`, by path. Figures always come as SVG."""
    with speaking(language):
        return _files(report, figure_kinds, language)


def _files(report: Report, figure_kinds: Sequence[str], language: Language) -> dict[str, Content]:
    figures = [block for block in report.blocks() if isinstance(block, Figure)]
    tables = [block for block in report.blocks() if isinstance(block, ReportTable)]
    stems = _file_stems(figures) | _file_stems(tables)
    files: dict[str, Content] = {f"tables/{stems[t]}.csv": to_csv(t.data) for t in tables}
    pictures = {}
    for figure in progress.track(figures, Message("core.stage.drawing"), len(figures)):
        svg = files[f"figures/{stems[figure]}.svg"] = figure.drawing.render("svg")
        pictures[figure] = _picture(svg)
        for kind in set(figure_kinds) - {"svg"}:
            files[f"figures/{stems[figure]}.{kind}"] = figure.drawing.render(kind)
    frames = {
        block: [[_picture(d.render("svg")) for d in drawings] for _, drawings in block.frames]
        for block in report.blocks()
        if isinstance(block, Animation)
    }
    script_hash = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "cell": cell,
        "worded": worded,
        "prose": _prose,
        "kind": lambda block: type(block).__name__,
    }
    environment.globals |= {"frames": frames, "script": SCRIPT, "script_hash": script_hash}
    environment.globals |= {"language": language, "say": _say, "numbers": report.numbers()}
    files["report.html"] = environment.get_template("report.html").render(
        report=report, pictures=pictures, stems=stems, most=MOST_ROWS_SHOWN, version=__version__
    )
    return files


def _say(key: str, **parameters: Any) -> Message:
    return Message(f"report.page.{key}", **parameters)


def _file_stems(blocks: Sequence[Figure | ReportTable]) -> dict[Figure | ReportTable, str]:
    """Names may hold users' text, so they are made safe and distinct on every file system."""
    stems: dict[Figure | ReportTable, str] = {}
    for number, block in enumerate(blocks):
        stem = re.sub(r"[^a-z0-9]+", "_", block.name.lower()).strip("_")[:80]
        stems[block] = f"{stem}_{number}" if stem in stems.values() else stem
    return stems


def _picture(svg: bytes) -> dict[str, object]:
    # As an image, a figure can neither run a script nor clash with another's ids.
    points = re.search(rb'<svg[^>]*?\swidth="([\d.]+)pt"', svg)
    width = round(float(points[1]) * 4 / 3) if points else 600
    return {"data": base64.b64encode(svg).decode(), "width": width}


def _prose(words: object) -> Markup:
    """Escaped text, with our own commands between backticks set as code."""
    text = str(escape(with_app_names(worded(words))))
    return Markup(re.sub(r"`((?:bayeside |--)[\w -]+)`", r"<code>\1</code>", text))
