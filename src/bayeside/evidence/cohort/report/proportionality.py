"""Whether one set of effects serves at every time, and how each horizon fared."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayeside.core.logistic import logit
from bayeside.core.messages import Message, series
from bayeside.evidence.cohort.report.wording import Subject
from bayeside.fitting.proportionality import time_trends
from bayeside.report.content import Block, ReportTable, Section
from bayeside.report.formatting import headed, number, p_value, share_figure
from bayeside.report.names import input_name

LEVEL = 0.05
# The test's name for all the inputs together.
WHOLE = "(all)"


def proportionality_section(subject: Subject) -> Section | None:
    """For an outcome's first horizon, and on behalf of them all."""
    if subject.target.baseline is None:
        return None
    tests = _tests(subject)
    blocks: list[Block] = [Message("cohort.proportional.assumption"), _conclusion(subject, tests)]
    blocks.append(_by_horizon(subject))
    if len(tests):
        rows = (
            (
                _called(subject, row.input),
                _trend(row.z),
                number(row.z, ".1f"),
                p_value(row.adjusted_p),
            )
            for row in tests.itertuples()
        )
        keys = ("input", "trend", "z", "p")
        shown = headed(rows, *(Message(f"cohort.proportional.heading.{key}") for key in keys))
        caption = Message("cohort.proportional.tests")
        blocks.append(ReportTable(f"proportional_odds{subject.suffix}", caption, tests, shown))
    title = Message("cohort.proportional.title")
    if len(subject.analysis.model.outcomes) > 1:
        title = subject.title(title.code)
    return Section(title, blocks, appendix=not (tests["adjusted_p"] < LEVEL).any())


def _tests(subject: Subject) -> pd.DataFrame:
    """With Holm's adjustment. A missing input counts as the average patient's."""
    model, enrolment = subject.analysis.model, subject.analysis.enrolment
    outcome, names = enrolment.outcomes[subject.name], model.network[subject.name].parents
    frame = enrolment.frame[outcome.observed]
    score = logit(model.risks(frame, subject.name))
    added = model.plan(subject.name).contributions(*model.findings(frame, subject.name), names)
    terms = dict(zip(names, np.nan_to_num(added), strict=True))
    terms |= {WHOLE: sum(terms.values())} if len(terms) > 1 else {}
    horizons = [horizon.time for horizon in model.horizons(subject.name).values()]
    trends = time_trends(outcome[outcome.observed], horizons, score, terms)
    tests = pd.DataFrame({"input": list(trends), "z": np.array(list(trends.values()), float)})
    tests = tests.assign(p=2 * ndtr(-tests["z"].abs())).sort_values("p", ignore_index=True)
    return tests.assign(adjusted_p=(tests["p"] * (len(tests) - tests.index)).cummax().clip(upper=1))


def _conclusion(subject: Subject, tests: pd.DataFrame) -> Message:
    if not len(tests):
        return Message("cohort.proportional.untested")
    changing = [
        Message("cohort.proportional.change", name=_called(subject, row.input), trend=_trend(row.z))
        for row in tests[tests["adjusted_p"] < LEVEL].itertuples()
    ]
    if not changing:
        return Message("cohort.proportional.holds")
    return Message("cohort.proportional.fails", inputs=series(changing, 6))


def _by_horizon(subject: Subject) -> ReportTable:
    horizons = subject.analysis.model.horizons(subject.name)
    rows, shown = [], []
    for name, horizon in sorted(horizons.items(), key=lambda pair: pair[1].time):
        found = subject.analysis.outcomes[name].performance
        slope, observed = found["calibration_slope"], found.observed.value
        rows.append(
            (name, found.events, observed, found.mean_risk, found["auc"].value, slope.value)
        )
        risks = map(share_figure, (observed, found.mean_risk))
        figures = number(found["auc"], ".2f"), number(slope, ".2f")
        shown.append((horizon.length.words, found.events, *risks, *figures))
    keys = ["horizon", "events", "observed", "mean_risk", "auc", "calibration_slope"]
    return ReportTable(
        f"horizons{subject.suffix}",
        Message("cohort.proportional.horizons"),
        pd.DataFrame(rows, columns=keys),
        headed(shown, *(Message(f"cohort.proportional.heading.{key}") for key in keys)),
    )


def _called(subject: Subject, name: str) -> object:
    return Message("cohort.proportional.all") if name == WHOLE else input_name(subject.study, name)


def _trend(z: float) -> Message:
    return Message("cohort.proportional.grows" if z > 0 else "cohort.proportional.fades")
