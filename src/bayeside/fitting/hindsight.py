"""Inputs that may be known only after the prediction is made. Only the user can say."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtr, chdtrc

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.messages import Message, Place, listing
from bayeside.core.questions import Choice, Question, ask
from bayeside.fitting.screening import BEYOND_CHANCE, LEAKING_AUC, lone_auc, presence_auc
from bayeside.model.outcome import Outcome
from bayeside.study import BINARY, Study, headings
from bayeside.study.derived import gap_name

# A level all but decides the outcome if it has this share of the exceptions that chance would
# give, and holds this share of the patients with the rarer outcome, or with the commoner.
MOST_EXCEPTIONS, LEAST_OF_RARER, LEAST_OF_COMMONER = 0.05, 0.1, 0.5
# Whole numbers with no more values than this may be codes.
MOST_CODES = 12
# A gap predicts strongly if it has this odds ratio, either way round, and this AUC.
GAP_ODDS_RATIO, GAP_AUC = 4.0, 0.62
# Gaps that agree in this share of the patients who have either are one gap.
SAME_GAP = 0.9
# A doubtful name is asked about only if the column goes with the outcome.
RELATED = 0.01


def ask_about_hindsight(
    frame: pd.DataFrame,
    evidence: Sequence[str],
    outcome: Outcome,
    study: Study,
    where: Callable[[str], Place],
    timed: Collection[str] = (),
    labels: Mapping[str, str] | None = None,
) -> None:
    """Ask whether each suspect among `evidence` is known in time. `frame` has a row per patient.

    Values of the `timed` columns carry their own time, so their names and gaps raise no doubt.
    `labels` are the descriptions that a file keeps for its columns.
    """
    if not outcome.known.all():
        frame, outcome = frame[outcome.known], outcome[outcome.known]
    if not min(outcome.counts):
        return
    gaps = {gap_name(name) for name in study.variables}
    names = [n for n in evidence if n not in gaps and study.variable(n).role != "predictor"]
    for name in names:
        if study.variable(name).known is None:
            called = () if name in timed else (name, (labels or {}).get(name, name))
            if signs := tuple(_signs(frame[name], outcome, called)):
                later, in_time = _known([name], "later"), _known([name], "baseline")
                what = Message("fitting.hindsight.when", where(name))
                ask(Question(what, (later, in_time), later, signs))
    telling = [n for n in names if n not in timed and _gap_tells(frame[n], outcome, study)]
    while telling:
        first = frame[telling[0]].notna().to_numpy()
        alike = [name for name in telling if _same_gap(first, frame[name].notna().to_numpy())]
        ask(_gap_question(frame, alike, outcome, where(alike[0])))
        telling = [name for name in telling if name not in alike]


def _known(names: Sequence[str], when: str) -> Choice:
    patch = {"variables": {name: {"known": when} for name in names}}
    return Choice(Message(f"reading.known.{when}"), patch)


def _signs(column: pd.Series, outcome: Outcome, called: Sequence[str]) -> Iterator[Message]:
    levels, codes = _levels(column)
    timings = set(map(headings.timing, called)) - {None}
    if "later" in timings or (timings and _related(column, codes, outcome)):
        if (band := headings.band_in(called[-1])) and not headings.timing(called[0]):
            yield Message("fitting.hindsight.by_band", band=band)
        else:
            yield Message("fitting.hindsight.by_name")
    if levels and (deciding := list(_deciding_levels(levels, codes, outcome))):
        yield from deciding[:3]
    elif (value := lone_auc(column, outcome)) >= LEAKING_AUC:
        yield Message("fitting.hindsight.alone", auc=value)


def _levels(column: pd.Series) -> tuple[list[str], Integers]:
    """A measurement has none."""
    if column.dtype == "category":
        return list(column.cat.categories), column.cat.codes.to_numpy()
    numbers = column.to_numpy(float)
    for sample in (numbers[:200], numbers):
        codes, values = pd.factorize(sample)
        if len(values) > MOST_CODES:
            return [], np.full(len(column), -1)
    return [f"{value:g}" for value in values], codes


def _tally(codes: Integers, event: Flags) -> tuple[Floats, Floats]:
    """Patients and events at each level."""
    sizes, events = (np.bincount(codes + 1, each)[1:].astype(float) for each in (None, event))
    return sizes, events


def _deciding_levels(levels: list[str], codes: Integers, outcome: Outcome) -> Iterator[Message]:
    sizes, events = _tally(codes, outcome.event)
    finding = tuple(levels) == BINARY
    for side, alike in (("event", events), ("no_event", sizes - events)):
        share = alike.sum() / max(sizes.sum(), 1)
        exceptions, least = sizes - alike, LEAST_OF_RARER if share <= 0.5 else LEAST_OF_COMMONER
        deciding = (
            (exceptions <= MOST_EXCEPTIONS * sizes * (1 - share))
            & (alike >= least * alike.sum())
            & (bdtr(exceptions, sizes.astype(int), 1 - share) < BEYOND_CHANCE)
        )
        for at in np.flatnonzero(deciding):
            counts = {"count": int(alike[at]), "total": int(sizes[at])}
            level = Message(f"fitting.hindsight.{levels[at]}") if finding else levels[at]
            yield Message(f"fitting.hindsight.level.{side}", None, level=level, **counts)


def _related(column: pd.Series, codes: Integers, outcome: Outcome) -> bool:
    """Pearson's test, on a measurement's quarters."""
    if (codes < 0).all():
        codes = np.nan_to_num(np.ceil(4 * column.rank(pct=True)), nan=-1).astype(int)
    sizes, events = _tally(codes, outcome.event)
    sizes, events = sizes[sizes > 0], events[sizes > 0]
    if len(sizes) < 2 or not 0 < (rate := events.sum() / sizes.sum()) < 1:
        return False
    statistic = ((events - sizes * rate) ** 2 / (sizes * rate * (1 - rate))).sum()
    return bool(chdtrc(len(sizes) - 1, statistic) < RELATED)


def _gap_tells(column: pd.Series, outcome: Outcome, study: Study) -> bool:
    declared, strength = study.variable(str(column.name)), presence_auc(column, outcome)
    if declared.missing_is_informative is not None:
        unsaid = declared.missing_is_informative and declared.known is None
        return unsaid and strength >= LEAKING_AUC
    if strength < GAP_AUC:
        return False
    sizes, events = _tally(column.notna().to_numpy(int), outcome.event)
    cells = np.array([events, sizes - events]) + 0.5
    log_ratio = abs(np.diff(np.log(cells[0] / cells[1]))[0])
    beyond_chance = chdtrc(1, log_ratio**2 / (1 / cells).sum()) < BEYOND_CHANCE
    return bool(log_ratio >= np.log(GAP_ODDS_RATIO) and beyond_chance)


def _same_gap(one: Flags, other: Flags) -> bool:
    rarer = min((one | other).sum(), (~one | ~other).sum())
    return bool((one != other).sum() <= (1 - SAME_GAP) * rarer)


def _gap_question(
    frame: pd.DataFrame, names: Sequence[str], outcome: Outcome, place: Place
) -> Question:
    """No answer is safe: using the gap may be hindsight, and ignoring it biases every risk."""
    sizes, events = _tally(frame[names[0]].notna().to_numpy(int), outcome.event)
    (blank, filled), count = events / sizes, int(sizes[0])
    evidence = [Message("fitting.hindsight.gap_rates", blank=blank, filled=filled, count=count)]
    if len(names) > 1:
        evidence.append(Message("fitting.hindsight.same_gap", columns=listing(names[1:], 12)))
    used: dict[str, object] = {"missing_is_informative": True}
    if any(presence_auc(frame[name], outcome) >= LEAKING_AUC for name in names):
        used["known"] = "baseline"
    answers = {"gap_used": used, "gap_unused": {"missing_is_informative": False}}
    choices = [
        Choice(Message(f"fitting.hindsight.{code}"), {"variables": dict.fromkeys(names, keys)})
        for code, keys in answers.items()
    ]
    choices.append(_known(names, "later"))
    return Question(Message("fitting.hindsight.gap", place), tuple(choices), None, tuple(evidence))
