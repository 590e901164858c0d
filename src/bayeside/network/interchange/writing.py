"""What the writers share: names, numbers and positions.

A name that a format cannot spell is simplified, and a comment in the file keeps the original.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from urllib.parse import quote, unquote

from bayeside.core.arrays import Floats
from bayeside.network.nodes import Dag, TableNode

# What a format accepts as the name of a node, and of a state.
Spelling = tuple[str, str]

_KEYWORDS = (
    "network|variable|probability|property|type|discrete|default|table|net|node|potential|data"
    "|states|class|continuous|decision|utility|function|instance|temporal|experience"
)
IDENTIFIER = rf"(?!(?:{_KEYWORDS})$)[A-Za-z][A-Za-z0-9_]*"
IDENTIFIER_OR_NUMBER = rf"{IDENTIFIER}|0|[1-9][0-9]{{0,8}}"

_MARK = "bayeside-names "
_COMPARISONS = {"<=": "le", "≤": "le", ">=": "ge", "≥": "ge", "<": "lt", ">": "gt"}
_SIGNS = _COMPARISONS | {"%": "pct", "+": "plus"}


def respelled(nodes: Sequence[TableNode], spelling: Spelling) -> tuple[list[TableNode], list[str]]:
    """The nodes under names that the format accepts, and the comments that undo this."""
    names = _accepted([node.name for node in nodes], spelling[0])
    written, comments = [], []
    for node in nodes:
        states = _accepted(node.states, spelling[1])
        written.append(_renamed(node, names, states))
        changed = [(old, new) for old, new in states.items() if old != new]
        if changed or names[node.name] != node.name:
            pairs = [(node.name, names[node.name]), *changed]
            comments.append(_MARK + ",".join(f"{_coded(new)}:{_coded(old)}" for old, new in pairs))
    return written, comments


def restored(nodes: Sequence[TableNode], text: str) -> tuple[TableNode, ...]:
    """The nodes under the original names that the comments in `text` give."""
    names, states = {}, {}
    for comment in re.findall(rf"^[ \t]*(?://|%|<!--) {_MARK}(\S+)", text, re.MULTILINE):
        pairs = [pair.partition(":") for pair in comment.split(",")]
        (name, original), *rest = [(unquote(new), unquote(old or new)) for new, _, old in pairs]
        names[name], states[name] = original, dict(rest)
    return tuple(_renamed(node, names, states.get(node.name, {})) for node in nodes)


def _renamed(node: TableNode, names: dict[str, str], states: dict[str, str]) -> TableNode:
    return replace(node.renamed(names), states=tuple(states.get(s, s) for s in node.states))


def _accepted(names: Iterable[str], pattern: str) -> dict[str, str]:
    # Some readers ignore letter case, so names must differ by more than that.
    spelled = dict.fromkeys(names, "")
    taken = set()
    copies: Counter[str] = Counter()
    for name in spelled:
        if name.isprintable() and re.fullmatch(pattern, name) and name.lower() not in taken:
            spelled[name] = name
            taken.add(name.lower())
    for name in [name for name, kept in spelled.items() if not kept]:
        stem = _simplified(name)
        spelled[name] = stem = stem if re.fullmatch(pattern, stem) else f"{stem}_"
        while spelled[name].lower() in taken:
            copies[stem] += 1
            spelled[name] = f"{stem}_{copies[stem] + 1}"
        taken.add(spelled[name].lower())
    return spelled


def _simplified(name: str) -> str:
    for sign, word in _SIGNS.items():
        name = name.replace(sign, f" {word} ")
    name = re.sub(r"(?<!\w)[-−](?=\d)", " minus ", name)
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
    )
    stem = "_".join(re.findall("[A-Za-z0-9]+", letters))
    return stem if re.fullmatch(IDENTIFIER, stem) else f"x_{stem}"


def _coded(name: str) -> str:
    # Two hyphens may not meet in an XML comment.
    return quote(name, safe="").replace("-", "%2D")


def numbers(cells: Floats, separator: str = " ") -> str:
    """With every digit, the last axis changing fastest."""
    return separator.join(map(repr, cells.ravel().tolist()))


def positions(nodes: Sequence[TableNode]) -> dict[str, tuple[int, int]]:
    """Pixels from the left and from the top, a row per generation. Parents are listed first."""
    network = Dag(tuple(nodes))
    depths: dict[str, int] = {}
    taken: Counter[int] = Counter()
    places = {}
    for name in network.order:
        depth = depths[name] = max((depths[p] + 1 for p in network[name].parents), default=0)
        places[name] = 40 + 160 * taken[depth], 40 + 110 * depth
        taken[depth] += 1
    return places
