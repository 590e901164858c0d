"""Writing names and text as a study file spells them."""

import re

from bayeside.core.messages import Message


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_text(name)


def toml_text(text: str) -> str:
    return '"' + re.sub(r'["\\\x00-\x1f\x7f]', lambda hit: f"\\u{ord(hit[0]):04x}", text) + '"'


def declaring(name: str, line: str | Message) -> Message:
    """The words that tell the user what to write in the study file."""
    return Message("study.declare", line=line, key=toml_key(name))
