"""When two spellings are the same word."""

import re
import unicodedata
from functools import lru_cache

YES_WORDS = frozenset(
    {"1", "yes", "y", "true", "oui", "o", "vrai", "si", "sim", "ja", "present", "checked"}
)
NO_WORDS = frozenset({"0", "no", "n", "false", "non", "faux", "nao", "nein", "absent", "unchecked"})
OTHER_WORDS = frozenset({"other", "others", "autre", "autres", "otro", "otra", "outro", "outra"})


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """`text` without letter case, Latin accents or stray spaces."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not "\u0300" <= c <= "\u036f")
    return " ".join("".join(letters).casefold().split())


def one_slip_apart(one: str, other: str) -> bool:
    """Whether a letter was added, lost, changed or swapped. "Ward B" is no slip for "ward A"."""
    words = [(a, b) for a, b in zip(one.split(), other.split(), strict=False) if a != b]
    if one.count(" ") != other.count(" ") or len(words) != 1:
        return False
    short, long = sorted(words[0], key=len)
    if len(long) < 3 or re.search(r"[\d+-]|^[ivx]+[a-d]?$", long) or re.search(r"[\d+-]", short):
        return False
    at = next((i for i, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    swapped = long[at : at + 2][::-1] + long[at + 2 :]
    changed = len(long) > 3 and short[at + 1 :] == long[at + 1 :] and len(short) == len(long)
    return changed or short[at:] in (long[at + 1 :], swapped)
