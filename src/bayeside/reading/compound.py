"""Cells that hold several values, such as "12/8" or "fever cough", and values in two cells.

`survey` finds them and puts them in the study. Only the study makes `rearranged` act, so a
model reads a file of one patient just as it read its register.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, listing
from bayeside.core.questions import Question, ask
from bayeside.core.spelling import NO_WORDS, one_slip_apart
from bayeside.reading.cells import FEWEST_TO_NAME, Cells, Field, as_cells
from bayeside.reading.codes import NEGATIVES, NINES
from bayeside.reading.levels import level_texts
from bayeside.reading.names import Names
from bayeside.reading.words import MISSING_WORDS, as_text, level_key, plain_number, word
from bayeside.study import NO, YES, Study, dictionary
from bayeside.study.units import entry_of, scale_for, unit_in, without_unit

Sources = Mapping[str, Cells | pd.Series]

_PRESSURE = r"(\d{1,3}(?:[.,]\d)?)"
_PAIR = re.compile(rf"{_PRESSURE} ?[/x-] ?{_PRESSURE} ?(?:[cm]m ?hg)?")
# No systolic pressure is this high in cmHg, and hardly one this low in mmHg.
_MOST_CMHG = 32
_BETWEEN_TICKS = re.compile(r"\s*[,;|+/]\s*")
_UNIT_WORDS = frozenset(("unit", "units", "unite", "unites", "unidad", "unidade", "einheit"))
_MOST_OPTIONS, _MOST_UNITS = 40, 12


def rearranged(sources: Sources, study: Study) -> Sources:
    """The columns, split and joined as the study says."""
    wanted = {n: v for n, v in study.variables.items() if v.pressures or v.ticks or v.unit_column}
    if not wanted.keys() & sources.keys():
        return sources
    result: dict[str, Cells | pd.Series] = {}
    names, used = Names(sources), set()
    for name, source in sources.items():
        declared = wanted.get(name)
        if declared is None:
            result[name] = source
            continue
        codes = {level_key(code) for code in (*study.missing, *declared.missing)}
        given = as_cells(source)
        if declared.unit_column:
            beside = names.find(declared.unit_column)
            result[name] = (
                _with_units(given, as_cells(sources[beside]), codes) if beside else source
            )
            used.add(beside)
            continue
        gaps = [level_key(text) in codes or word(text) in MISSING_WORDS for text in given.texts]
        parts: Sequence[Cells]
        if declared.pressures:
            parts = _pressures(given.without(np.array(gaps, dtype=bool)))
        else:
            parts = _findings(given, gaps, declared.ticks, declared.blank == NO)
        result |= dict(zip(declared.parts(name), parts, strict=True))
    return {name: source for name, source in result.items() if name not in used}


def _with_units(numbers: Cells, units: Cells, codes: set[str]) -> Cells:
    """Each number followed by its unit, as if they had been typed in one cell."""
    codes = codes | {level_key(str(code)) for code in (*NINES, *NEGATIVES) if not 0 < code < 999}
    width = len(units.values) + 1
    rows, pairs = pd.factorize((numbers.codes + 1).astype(np.int64) * width + units.codes + 1)
    figures = ["", *numbers.texts]
    names = ["", *(units.labels.get(text, text) for text in units.texts)]
    texts = []
    for pair in pairs.tolist():
        figure, unit = figures[pair // width], names[pair % width]
        bare = not figure[-1:].isdigit() or level_key(figure) in codes
        texts.append(
            figure or None if bare or word(unit) in MISSING_WORDS else f"{figure} [{unit}]"
        )
    return Cells(rows.astype(np.int32), pairs).replaced(texts)


def _pair(text: str) -> tuple[float, float] | None:
    if not (match := _PAIR.fullmatch(word(text))):
        return None
    high, low = (float(part.replace(",", ".")) for part in match.groups())
    return (10 * high, 10 * low) if high <= _MOST_CMHG else (high, low)


def _pressures(cells: Cells) -> tuple[Cells, Cells]:
    """Systolic and diastolic, in mmHg. Any other text stays in the first, to be asked about."""
    pairs: list[tuple[object, object]] = []
    for text in cells.texts:
        alone = plain_number(text)
        alone *= 10 if 0 < alone <= _MOST_CMHG else 1
        pairs.append(_pair(text) or (text if np.isnan(alone) else alone, None))
    return cells.replaced([p[0] for p in pairs]), cells.replaced([p[1] for p in pairs])


def _ticks(text: str, spaces: bool) -> list[str]:
    """The options in a cell. They may be parted by `spaces` where none holds a space."""
    parts = _BETWEEN_TICKS.split(text)
    return [tick for part in parts for tick in (part.split() if spaces else [part]) if tick]


def _findings(
    cells: Cells, gaps: Sequence[bool], options: Sequence[str], blank_is_no: bool
) -> list[Cells]:
    keys = [level_key(option) for option in options]
    spaces = not any(" " in key for key in keys)
    ticked = [set(map(level_key, _ticks(text, spaces))) for text in cells.texts]
    findings = []
    for key in keys:
        # What may be this option misspelt is neither yes nor no.
        near = {tick for tick in set().union(*ticked) - set(keys) if one_slip_apart(tick, key)}
        answers = [
            YES if key in ticks else None if gap or near & ticks else NO
            for ticks, gap in zip(ticked, gaps, strict=True)
        ]
        findings.append(cells.replaced(answers, NO if blank_is_no else None))
    return findings


def survey(fields: Sequence[Field], blanks: Callable[[str], int]) -> None:
    """Find the columns to split or join, among those whose reading the study leaves open."""
    for position, field in enumerate(fields):
        declared, cells = field.declared, field.cells
        if declared.type or declared.levels or declared.role in ("id", "ignore"):
            continue
        if 0 < len(cells.values) <= _MOST_UNITS and _find_units(field, fields, position):
            continue
        if cells.labels:
            continue
        if len(cells.values) < 8 and len(set(map(level_key, cells.texts))) == 1:
            _ask_tick_box(field, blanks(field.name))
        worded = cells.counts[list(cells.words)].sum() > cells.counts.sum() / 10
        if worded and not _find_pressures(field):
            _find_ticks(field)


def _ask_tick_box(field: Field, blanks: int) -> None:
    cells, declared = field.cells, field.declared
    mark, marks = cells.texts[0], cells.counts.sum()
    if declared.blank or declared.missing_is_informative or level_key(mark) in NO_WORDS:
        return
    if not np.isnan(cells.plain[0]) and cells.plain[0] != 1:
        return
    if marks < FEWEST_TO_NAME or blanks < max(FEWEST_TO_NAME, len(cells.codes) / 10):
        return
    if isinstance(cells.values[0], date) or dictionary.unit_name(mark) or len(mark) > 20:
        return
    choices = (
        field.choice(
            Message("reading.choice.blank_no"), blank=NO, type="binary", levels=[NO, mark]
        ),
        field.choice(Message("reading.choice.blank_unknown"), blank="unknown"),
    )
    message = field.describe("reading.tick_box", cell=mark, count=marks, blanks=blanks)
    ask(Question(message, choices))


def _find_units(field: Field, fields: Sequence[Field], position: int) -> bool:
    """Whether this column gives the unit of the numbers next to it, or of those that it names."""
    units, own = sorted({word(text) for text in level_texts(field.cells)}), _name_words(field.name)
    known = all(unit == "m" or dictionary.unit_name(unit) for unit in units)
    says_unit = not _UNIT_WORDS.isdisjoint(own)
    if not known and not says_unit:
        return False
    namesakes = [f for f in fields if f is not field and set() < _name_words(f.name) < own]
    beside = [fields[at] for at in (position - 1, position + 1) if 0 <= at < len(fields)]
    # A ward is a unit too, so words that are no known unit need the name of their measurement,
    # or to stand alone after an age.
    if not known:
        aged = [f for f in beside[:position][:1] if entry_of(f.name) is dictionary.named("age")]
        beside = aged if len(own) == 1 and len(units) <= 4 else []
    for other in (*namesakes, *beside):
        entry, numeric = entry_of(other.name), ~np.isnan(other.cells.plain)
        if numeric.sum() <= max(2, len(numeric) / 2):
            continue
        if other.declared.unit_column is not None:
            return False
        fits = bool(entry and all(unit_in(entry, unit) for unit in units))
        named = (known or entry is not None) if other in namesakes else says_unit and known
        spelt_out = min(map(len, units)) > 2 and (fits or scale_for(units, None))
        if not named and not says_unit and not spelt_out:
            continue
        joined = other.choice(Message("reading.choice.unit_column"), unit_column=field.name)
        apart = other.choice(Message("reading.choice.no_unit_column"), unit_column="")
        code = "reading.unit_column" if named else "reading.maybe_unit_column"
        message = other.describe(code, other=field.name)
        suggested = joined if named else None
        ask(Question(message, (joined, apart), suggested, blocks=not named, rearranges=named))
        return True
    return False


def _name_words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", word(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))


def _find_pressures(field: Field) -> bool:
    cells = field.cells
    # Excel turns some such cells into dates, and they are asked about later.
    judged = [i for i, value in enumerate(cells.values[:500]) if not isinstance(value, date)]
    pairs = {i: pair for i in judged if (pair := _pair(cells.words.get(i, "")))}
    pairs = {i: (high, low) for i, (high, low) in pairs.items() if high > low}
    if cells.counts[list(pairs)].sum() < 0.8 * cells.counts[judged].sum() or not pairs:
        return False
    values = np.repeat(list(pairs.values()), cells.counts[list(pairs)], axis=0).T
    entries = [dictionary.entries()[f"{kind}_pressure"] for kind in ("systolic", "diastolic")]
    parts = list(zip(entries, values, strict=True))
    # Marks such as 17/10 have one denominator.
    if len(set(values[1])) < 3 or not all("mmHg" in e.fitting_units(v) for e, v in parts):
        return False
    stem = without_unit(field.name)
    names = [f"{stem} systolic", f"{stem} diastolic"]
    described = {
        name: {"unit": "mmHg", "label": {k: f"{text} ({stem})" for k, text in entry.label.items()}}
        for name, entry in zip(names, entries, strict=True)
    }
    _assume_split(field, field.describe("reading.pressures"), {"pressures": names}, described)
    return True


def _find_ticks(field: Field) -> None:
    cells = field.cells
    if len(cells.values) < 6:
        return
    texts, counts = list(map(as_text, cells.values[:2000])), cells.counts[:2000].tolist()
    marked = sum(bool(_BETWEEN_TICKS.search(text)) for text in texts) > len(texts) / 4
    ticked = [_ticks(text, spaces=not marked) for text in texts]
    if (
        sum(len(ticks) > 1 for ticks in ticked) < 3
        or len(set().union(*ticked)) > 10 * _MOST_OPTIONS
    ):
        return
    rows: Counter[str] = Counter()
    spelt: dict[str, str] = {}
    for ticks, count in zip(ticked, counts, strict=True):
        for key, tick in {level_key(tick): tick for tick in ticks}.items():
            rows[key] += count
            spelt[key] = max(tick, spelt.get(key, tick))
    options = {key for key, count in rows.items() if count >= FEWEST_TO_NAME}
    sets = {frozenset(map(level_key, ticks)) for ticks in ticked}
    alone = sum(frozenset([key]) in sets for key in options)
    mixed = [s for s in sets if len(s) > 1 and s <= options]
    # Unlike the words of "heart failure", options also occur alone, and beside several others.
    free = sum(sum(key in s for s in mixed) > 1 for key in options)
    if not 3 <= len(options) <= _MOST_OPTIONS or min(alone, free) < max(2, len(options) / 2):
        return
    if sum(rows[key] for key in options) < 0.9 * rows.total() or options & (NO_WORDS - {"0"}):
        return
    # Numbers such as 1,5 and 7/10 are one value.
    listed = any(";" in text or text.count(",") > 1 for text in texts)
    if marked and not listed and any(map(str.isdigit, options)):
        return
    names = [spelt[key] for key in sorted(options)]
    message = field.describe("reading.ticks", options=listing(names, 12))
    _assume_split(field, message, {"ticks": names}, {})


def _assume_split(
    field: Field, message: Message, keys: Mapping[str, object], parts: Mapping[str, object]
) -> None:
    split = field.choice(Message("reading.choice.split"), **keys)
    split = replace(split, patch={"variables": {**split.patch["variables"], **parts}})
    whole = field.choice(Message("reading.choice.categories"), type="category")
    ask(Question(message, (split, whole), split, blocks=False, rearranges=True))


def ask_about_blank_ticks(field: Field) -> None:
    """An empty cell of several ticks is no finding at all, or a question never put."""
    if field.declared.blank or not (blanks := np.count_nonzero(field.cells.codes < 0)):
        return
    # The answer means nothing without the options, which may so far be only assumed.
    ticks = list(field.declared.ticks)
    no = field.choice(Message("reading.choice.blank_no"), ticks=ticks, blank=NO)
    unknown = field.choice(Message("reading.choice.blank_unknown"), ticks=ticks, blank="unknown")
    if blanks > len(field.cells.codes) / 10:
        ask(Question(field.describe("reading.blank_ticks", count=blanks), (no, unknown)))
    else:
        message = field.describe("reading.few_blank_ticks", count=blanks)
        ask(Question(message, (no, unknown), unknown, blocks=False))
