"""Columns that were filled in once the stay was over, and then copied onto its first record."""

import re

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.spelling import fold
from bayeside.evidence.timeline.options import TimelineOptions
from bayeside.evidence.timeline.reading.outcomes import StayOutcome
from bayeside.evidence.timeline.reading.stays import Stays
from bayeside.model.longitudinal import Records, Track
from bayeside.study import BINARY, Study

# No true finding has such a rank correlation with the stay's length, in so many patients.
TELLING_CORRELATION, FEWEST_RANKED = 0.9, 20
# The chance below which values do not all lie within their own stays by luck.
TELLING_CHANCE = 1e-6
FEWEST_DISTINCT_TIMES = 6
_TREATMENT = re.compile(r"(?<![a-z])(icu|(mech)?vent(ilat[a-z]+)?|intub[a-z]*|ecmo)(?![a-z])")
_AT_ADMISSION = re.compile(r"(at|on).?(adm|arriv|entry)|baseline|prior|previous|initial|home")
_MEND = ' (if it is known beforehand, give it role = "predictor" in the study file)'


def known_in_hindsight(
    records: Records, stays: Stays, fate: StayOutcome, study: Study
) -> dict[str, str]:
    """Why each such variable is set aside. What the study declares is taken on trust."""
    found, declared = {}, set(map(fold, TimelineOptions.of(study).static))
    for name, track in records.tracks.items():
        if study.variable(name).role or fold(name) in declared:
            continue
        static, firsts = name in records.static, track.firsts()
        if static and track.levels == BINARY and _is_treatment(fold(name)):
            found[name] = f"it seems to say whether a treatment was ever given{_MEND}"
        elif track.levels or len(firsts.value) < FEWEST_RANKED:
            continue
        elif _ranks_stays(firsts, stays.last, fate.time):
            found[name] = f"it tells how long the stay will last{_MEND}"
        elif static and _lies_within_stays(firsts, fate.time, stays.start):
            found[name] = f"it seems to be the time of something later in the stay{_MEND}"
    return found


def _is_treatment(name: str) -> bool:
    return bool(_TREATMENT.search(name) and not _AT_ADMISSION.search(name))


def _ranks_stays(firsts: Track, *lengths: Floats) -> bool:
    """As an end, a countdown or a count of the records would."""
    table = pd.DataFrame(np.column_stack([firsts.value, *(e[firsts.patient] for e in lengths)]))
    links = table.corr("spearman", FEWEST_RANKED).iloc[0, 1:]
    return bool((links.abs() > TELLING_CORRELATION).any())


def _lies_within_stays(firsts: Track, lengths: Floats, starts: Floats) -> bool:
    """Whether no value outlasts its own patient's stay, though many would outlast another's."""
    own, others = lengths[firsts.patient], np.sort(lengths[~np.isnan(lengths)])
    if len(np.unique(firsts.value)) < FEWEST_DISTINCT_TIMES:
        return False
    for times in (firsts.value, firsts.value - starts[firsts.patient]):
        if not ((times < 0) | (times > own)).any():
            chances = 1 - np.searchsorted(others, times[~np.isnan(own)]) / len(others)
            if np.log(chances).sum() < np.log(TELLING_CHANCE):
                return True
    return False
