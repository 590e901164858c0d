"""Labels of any length, made to fit a figure."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

from bayeside.core.messages import Words, worded


def wrapped(words: Words, width: int, lines: int = 2) -> str:
    """One label, cut short if it must be. Labels that are seen together need `distinct`."""
    text = printable(worded(words))
    name, _, qualifier = text.rpartition(", ")
    # A qualifier such as "latest" tells this label from one in another figure, so it is kept.
    if name and lines > 1 and len(qualifier) <= width and len(textwrap.wrap(text, width)) > lines:
        return f"{wrapped(name, width, lines - 1)},\n{qualifier}"
    return "\n".join(textwrap.wrap(text, width, max_lines=lines, placeholder="…"))


def printable(text: str) -> str:
    """Without the control characters that XML, and so a picture or a Word file, cannot hold."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", text)


def distinct(labels: Iterable[Words], width: int, lines: int = 2) -> list[str]:
    """Labels made to fit. Those that would be cut alike lose their shared middle instead."""
    texts = [worded(label) for label in labels]
    shown = {text: wrapped(text, width, lines) for text in texts}
    alike = defaultdict(list)
    for text, cut in shown.items():
        alike[cut].append(text)
    for group in (group for group in alike.values() if len(group) > 1):
        same = takewhile(lambda letters: len(set(letters)) == 1, zip(*group, strict=False))
        shared, head = "".join(letters[0] for letters in same), group[0][: width // 2].rstrip()
        # From the start of the word or number in which they part, if that is near.
        start = max(shared.rfind(" ") + 1, len(shared) - width // 4)
        tails = [text[start:] for text in group]
        if start:
            tails = distinct(tails, width * lines - len(head) - 1, 1)
        for text, tail in zip(group, tails, strict=True):
            shown[text] = wrapped(f"{head}…{tail}" if start else text, width, len(text) + 1)
    return [shown[text] for text in texts]
