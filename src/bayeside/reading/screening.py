"""Columns that should not predict: identifiers, dates, free text and follow-up."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from bayeside.core.errors import refuse
from bayeside.core.messages import Message, listing
from bayeside.reading.cells import Field
from bayeside.reading.dates import looks_like_date, parse_date
from bayeside.reading.kinds import Kind, kind_of
from bayeside.reading.levels import level_texts, read_categories
from bayeside.reading.table import Table
from bayeside.reading.words import level_key, word

IDENTIFIER = Message("reading.aside.identifier")
IGNORED = Message("reading.aside.ignored")
EMPTY = Message("reading.aside.empty")
CONSTANT = Message("reading.aside.constant")
CONSTANT_OR_BLANK = Message("reading.aside.constant_or_blank")
DATE = Message("reading.aside.date")
FOLLOW_UP = Message("reading.aside.follow_up")
FREE_TEXT = Message("reading.aside.free_text")

_PERSON = "patients?|pat|pt|subject|subj|sujet|participant|person|record|case|cas|dossier|malade"
_NUMBER = "id|ids|identifier|identifiant|no|n|nr|num|number|numero|code"
_PATIENT_ID = re.compile(
    rf"id|identifiant|identifier|mrn|ipp|nip|pid|u?subjid|study ?id|({_PERSON}) ?({_NUMBER})"
    rf"|(id|identifiant|no|n|num|numero|code) ?(d[eu] )?({_PERSON})"
)
_MAYBE_PATIENT_ID = re.compile(rf"{_PERSON}|{_NUMBER}|index|row|obs|seqn|rownames")
_OTHER_ID = re.compile(
    r"\b(id|uuid|guid|ssn|phone|telephone|tel|email|address|adresse|surname|prenoms?|initiale?s"
    r"|(first|last|full|patient) ?name|matricule|zip|postcode|code postal)\b|^(name|noms?)$"
    r"|^nom (et|de famille|du patient)|^unnamed \d+$"
)
_DATE = re.compile(r"\b(date|dob|ddn|datetime|timestamp)\b|^date|(?<!vali)(?<!candi)date$")
_COMMENT = re.compile(r"\b(comments?|commentaires?|notes?|remarks?|remarques?|observations?)\b")
_BIRTH = re.compile(r"\b(birth|birthday|born|naissance)\b(?! ?weight)")
_CLOCK = re.compile(r"[0-2]?\d[:h][0-5]\d(:[0-5]\d)?( ?[ap]m)?")
_PERSONAL = re.compile(r"\d{7}|(\d\d[ .-]){4}\d\d|\w@\w|\b(mr|mrs|mme|mlle)\.? [a-z]{2}")
# As a spreadsheet counts days, from 1980 to 2040.
_SERIAL_DATES = (29_221, 51_136)
_MEASUREMENT = re.compile(
    r"\b(age|weight|poids|height|taille|platelets?|plaquettes|cost|income|salary)\b"
)


def reason_to_set_aside(table: Table, column: str, outcomes: Sequence[str] = ()) -> Message | None:
    """Why a column is no predictor of these outcomes, or None when it may be one."""
    field = table.field(column)
    role, cells, kind = field.declared.role, field.cells, kind_of(field)
    if role in ("id", "ignore"):
        return IDENTIFIER if role == "id" else IGNORED
    if not len(cells.values):
        return EMPTY
    if _is_constant(field):
        return CONSTANT if (cells.codes >= 0).all() else CONSTANT_OR_BLANK
    if kind == "date":
        return DATE
    if role == "predictor":
        return None
    name = _spaced(field.name)
    if table.headings.get(field.name) == "" and re.fullmatch("column [A-Z]+", field.name):
        return Message("reading.aside.unnamed")
    if _is_patient_id(field) or (kind != "binary" and _OTHER_ID.search(name)):
        return IDENTIFIER
    if _holds_dates(field, kind):
        return DATE
    words = list(cells.words.values()) if kind in ("category", "text") else []
    if len(words) > 8 and all(map(_CLOCK.fullmatch, words[:100])):
        return Message("reading.aside.time_of_day")
    descriptions = (name, _spaced(table.labels.get(field.name, "")))
    spaced = [_spaced(outcome) for outcome in outcomes]
    if any(_is_follow_up(text, words * (kind == "category"), spaced) for text in descriptions):
        return FOLLOW_UP
    if kind == "text" or (kind == "category" and _is_comment(field)):
        return FREE_TEXT
    if kind == "category":
        return _personal_text(field)
    return IDENTIFIER if _is_serial_number(field, kind) else None


def check_one_row_per_patient(table: Table) -> None:
    declared = [name for name in table.columns if table.study.variable(name).role == "id"]
    problems = []
    for name in declared or table.columns:
        surely = _PATIENT_ID.fullmatch(_spaced(name))
        named = surely or _MAYBE_PATIENT_ID.fullmatch(_spaced(name))
        if not declared and (not named or table.study.variable(name).role):
            continue
        field = table.field(name)
        if not declared and not _is_patient_id(field):
            continue
        spellings = np.array([word(text) for text in field.cells.texts], dtype=object)
        ids = field.cells.spread(spellings, None)
        repeats = table.index.to_series(index=ids)[field.cells.codes >= 0]
        repeats = repeats[repeats.index.duplicated(keep=False)]
        if len(repeats):
            patients = repeats.index.unique()
            shown = [
                Message("reading.id_in_rows", id=key, rows=listing(repeats[key].tolist(), 4))
                for key in patients[:5]
            ]
            if len(patients) > 5:
                shown.append(Message("reading.more_ids", count=len(patients) - 5))
            guessed = not declared and not surely
            if guessed and len(repeats) <= len(table) / 100 and _ages_differ(table, ids):
                table.note(Message("reading.shared_ids", field.place, ids=shown))
                continue
            problems.append(field.describe("reading.repeated_ids", ids=shown))
    refuse(problems)


def _ages_differ(table: Table, ids: np.ndarray) -> bool:
    """Whether rows that share an id differ in age, as two patients would and one would not."""
    if (age := table.find("age")) is None:
        return False
    by_id = table.numbers(age).groupby(ids)
    return bool(((by_id.max() - by_id.min())[by_id.size() > 1] > 2).all())


def _spaced(name: str) -> str:
    """A name as plain words: "LOS_days" and "losDays" are "los days"."""
    parted = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", word(parted)))


def _is_constant(field: Field) -> bool:
    cells = field.cells
    if len(cells.values) > 30:
        return False
    if kind_of(field) == "binary":
        return len(set(read_categories(field).codes) - {-1}) == 1
    return len({level_key(text) for text in level_texts(cells)}) == 1


def _is_patient_id(field: Field) -> bool:
    name, cells = _spaced(field.name), field.cells
    if len(cells.values) <= 2 or (cells.plain % 1 > 0).any():
        return False
    if _PATIENT_ID.fullmatch(name):
        # These also abbreviate findings and drugs, which take few values.
        many = len(cells.values) > min(10, len(cells.codes) / 2)
        return many or name not in ("pid", "ipp", "nip")
    return bool(_MAYBE_PATIENT_ID.fullmatch(name)) and len(cells.values) > 0.8 * cells.counts.sum()


def _holds_dates(field: Field, kind: Kind) -> bool:
    """Dates that lost their format, and so look like measurements."""
    name, cells, declared = _spaced(field.name), field.cells, field.declared
    if kind in ("number", "text") and _DATE.search(name) and not (cells.plain < 5000).any():
        return True
    if kind != "number" or declared.type or declared.unit or declared.range or cells.words:
        return False
    low, high = cells.plain.min(), cells.plain.max()
    if len(cells.values) < 10 or _MEASUREMENT.search(name) or high < 10_000:
        return False
    if low >= 19_000_101 and high <= 21_000_101:
        return all(parse_date(text).day_first for text in cells.texts[:100])
    earliest = 0 if _BIRTH.search(name) else _SERIAL_DATES[0]
    return bool(earliest <= low and high <= _SERIAL_DATES[1])


def _personal_text(field: Field) -> Message | None:
    """A model names its categories, so none may be a remark about one patient, or their name."""
    declared, cells = field.declared, field.cells
    if declared.type or declared.levels or cells.labels or not cells.words:
        return None
    keys = [level_key(text) for text in cells.texts]
    patients: Counter[str] = Counter()
    for key, count in zip(keys, cells.counts.tolist(), strict=True):
        patients[key] += count
    singletons = [i for i, key in enumerate(keys) if patients[key] == 1]
    if len(singletons) > min(max(15, 0.6 * len(patients)), max(2, 0.8 * patients.total())):
        return FREE_TEXT
    longest = max((len(key.split()) for key, count in patients.items() if count > 1), default=0)
    for i in singletons:
        key = keys[i]
        if len(key.split()) > max(5, longest + 2) or _PERSONAL.search(key) or looks_like_date(key):
            row = field.rows[np.flatnonzero(cells.codes == i)[0]]
            return Message("reading.aside.remark", row=row)
    return None


def _is_comment(field: Field) -> bool:
    named = _COMMENT.search(_spaced(field.name))
    return bool(named and field.cells.words and not field.declared.type)


def _is_serial_number(field: Field, kind: Kind) -> bool:
    """Whole numbers that hardly repeat, and are nearly consecutive, in order or equally long."""
    cells, declared = field.cells, field.declared
    count = len(cells.values)
    if kind != "number" or declared.type or declared.unit or declared.range or count < 20:
        return False
    if count < 0.98 * cells.counts.sum() or cells.words or (cells.plain % 1).any():
        return False
    if _MEASUREMENT.search(_spaced(field.name)):
        return False
    low, high = cells.plain.min(), cells.plain.max()
    in_order = (np.diff(cells.plain) > 0).all()
    same_digits = len(f"{low:.0f}") == len(f"{high:.0f}")
    equally_long = low >= 1e5 and same_digits and (cells.plain % 10).any()
    # By chance, so many values in so narrow a range would have repeated about ten times.
    too_distinct = count**2 / (2 * (high - low + 1)) > 10 + 2 * (cells.counts.sum() - count)
    return bool(in_order or equally_long or too_distinct or high - low < 1.2 * count)


# Words that mark a column as filled in after the moment of prediction.
_UNITS = "days?|weeks?|months?|years?|yrs|hours?|jours?|mois"
_SPAN = f"times?|duration|length|temps|duree|delai|{_UNITS}"
_ENDING = (
    "event|evenement|death|deces|dth|discharge|sortie|outcome|relapse|rechute|recurrence|recidive"
    r"|progression|recovery|guerison|readmission|failure|censor\w*|exit"
)
_STAY = (
    "stay|sejour|hosp|hospital|hopital|hospitali[sz]ation|hospitali[sz]ed|icu|rea|reanimation"
    r"|vent|ventilat\w+"
)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b")


# Names are matched as lower-case words between spaces. These three lists are tried in order.
_SURELY_LATER = _any_of(
    "(at|on|before) discharge|(a la|de) sortie|^discharge .*score|outcome (score|scale)",
    "last ?(contact|seen|follow ?up|news)|dernieres? nouvelles?",
)
_KNOWN_BEFOREHAND = _any_of(
    "prior|prev|previous|pre|past|before|since|last year|history|hx|avant|depuis",
    r"antecedents?|atcd|anterieure?|fam|famil\w+|father|mother|parent\w*|sibling|contact",
    "predicted|prob|probability|risk|score",
    "(to|until) (admission|hospital|presentation|treatment|diagnosis)",
    "vaginal|nasal|nose|ear|eye|nipple|urethral|purulent|wound|genital|sputum",  # discharge
    "dead space|fetal|5 fu|los angeles|stay (type|home)|sejour (tropical|a l etranger)",
)
_LATER = _any_of(
    # Length and cost of stay
    "[sh]?los|(icu|hosp)los|los(icu|hosp)|dms|length ?of ?stay|stay|sejour",
    f"(days|jours|duration|length|duree|time) ?((in|of|on|de|d|en) ?)?({_STAY})",
    f"({_STAY})( free)? ?(days|duration|length)",
    "^charges|(total|hospital) (charges|costs?)|totm?cst",
    # Time under observation
    r"lenfol|fu|fup|follow ?up|suivi|recul|surv|survival|survie|tte|pfs|dfs|rfs|cens|censor\w*",
    f"[defrs] ?time|(fu|surv|os|pfs|dfs|rfs|event|death|obs)(time|{_UNITS})|os ({_SPAN}|status)",
    f"time(ap|mi|mifc|chd|strk|cvd|dth|hyp)|^(time( in)?|n) ({_UNITS})$|({_UNITS}) ?followed",
    f"({_SPAN}) (.* )?({_ENDING})|({_ENDING}) ({_SPAN})|(tt|({_SPAN})to)({_ENDING})",
    # How it ended
    "[fd]stat|mortstat|vital ?status|statut vital|outcome|discharged?|disch|dischtime|sortie",
    "(causeof)?death(cause)?|dead|died|deceased|hospdead|mort|mortality|survived|alive|dod",
    "expired|expire flag|autopsy|deces|decedee?|dcd|mortalite|readmi(ssion|tted)",
)
# Alone, these mean follow-up in most registers, unless their values say otherwise.
_VAGUE = re.compile(rf"(?!years?$|yrs|hour$)({_SPAN}|status|event|issue|evolution|devenir|os)")
_BASELINE_VALUES = _any_of(
    r"married|marie|single|celibataire|widow\w*|employed|smoker|fumeur|never|former",
    "elective|emergency|urgent|inpatient|outpatient|morning|night|matin|nuit",
    "watery|purulent|bloody|fall|chute|accident|vaccinated",
)
_DIAGNOSIS = _any_of("(heart|renal|kidney|liver|cardiac|respiratory) failure")


def _is_follow_up(name: str, values: Iterable[str], outcomes: Sequence[str]) -> bool:
    """`name` and `outcomes` are plain words; `values` are the words that the column holds."""
    if _SURELY_LATER.search(name):
        return True
    if _KNOWN_BEFOREHAND.search(name):
        return False
    if _VAGUE.fullmatch(name) or name == "discharge":
        return not any(map(_BASELINE_VALUES.search, values))
    # Years of heart failure are history, but years to heart failure are not.
    if _LATER.search(name if " to " in name else _DIAGNOSIS.sub("diagnosis", name)):
        return True
    return any(
        re.fullmatch(rf"({_SPAN}|t) ?(to |until )?{outcome}|{outcome} ?({_SPAN})", name)
        for outcome in map(re.escape, outcomes)
        if len(outcome) > 1
    )
