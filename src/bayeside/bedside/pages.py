"""Filling a page's template. Its own script and style are the only things allowed to run."""

import base64
import hashlib
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bayeside import __version__


def render(name: str, scripts: Sequence[str] = (), **values: Any) -> str:
    """`templates/<name>.html`, holding `<name>.css` and the scripts."""
    style, script = _read(f"{name}.css"), "\n".join(map(_read, scripts))
    # The page travels by phone, so it leaves its comments and indentation behind.
    script = re.sub(r"(?m)^\s*(//.*\n)?", "", script)
    policy = (
        f"default-src 'none'; script-src {_hash(script) if scripts else repr('none')}; "
        f"style-src {_hash(style)}; img-src data:; base-uri 'none'; form-action 'none'"
    )
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "allow_nan": False,
        "ensure_ascii": False,
    }
    return environment.get_template(f"{name}.html").render(
        style=Markup(style),
        script=Markup(script),
        policy=Markup(policy),
        version=__version__,
        **values,
    )


def _read(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
