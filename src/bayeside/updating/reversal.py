"""Outcomes that run against a model's risks, as when 0 is death in one file and 1 in the next."""

import numpy as np
from scipy.special import logsumexp

from bayeside.core.arrays import Floats
from bayeside.core.logistic import fit_logistic, logit
from bayeside.core.messages import Message
from bayeside.core.questions import Choice, Question, ask
from bayeside.model import RiskModel
from bayeside.model.outcome import Labelled
from bayeside.updating.batch_answers import Answers, place_of
from bayeside.updating.evaluation import as_known
from bayeside.validation.censoring import Observed, Weighted
from bayeside.validation.discrimination import auc

# In new patients a model's calibration slope may be any of these, and its intercept has this SD.
SLOPES, INTERCEPT_SD = (0.0, 0.25, 0.5, 1.0), 1.5
LEAST_BAYES_FACTOR = 4.0


def ask_about_reversal(model: RiskModel, patients: Labelled, answers: Answers) -> None:
    # An outcome's horizons share one column, and so one question.
    firsts = {model.target(name).outcome: name for name in reversed(list(patients.outcomes))}
    for own, name in reversed(firsts.items()):
        outcome, written = patients.outcomes[name], patients.written.get(own)
        column = written.column if written else own
        if answers.said.coding_checked.get(column) or (written and not written.settled):
            continue
        risks, seen = model.risks(as_known(model, patients.prepared), name), Weighted.of(outcome)
        if not seen.weight.any() or log_bayes_factor(risks, seen) < np.log(LEAST_BAYES_FACTOR):
            continue
        rates = {"predicted": float(risks[outcome.observed].mean()), "observed": seen.mean(seen.y)}
        evidence = [Message("updating.reversed.rates", None, **rates)]
        if (area := auc(seen, risks).value) < 0.5:
            evidence.insert(0, Message("updating.reversed.ranking", auc=area))
        checked = answers.patch(coding_checked={column: True})
        choices = [Choice(Message("updating.reversed.as_it_is"), checked)]
        if written and written.event and written.others:
            event, others = list(written.event), list(written.others)
            choices = [
                Choice(
                    Message("reading.this_is_the_event", event=one, others=other),
                    {**checked, "outcomes": {column: {"event": one, "no_event": other}}},
                )
                for one, other in ((others, event), (event, others))
            ]
        place = written.place if written else place_of(None, name)
        asked = Message("updating.reversed", place, outcome=model.study.labels(name))
        ask(Question(asked, tuple(choices), evidence=tuple(evidence)))


def log_bayes_factor(risks: Floats, outcome: Observed) -> float:
    """For the outcomes being the other way round, against their being as they were read."""
    log_odds, seen = logit(risks.clip(1e-6, 1 - 1e-6)), Weighted.of(outcome)
    centre = seen.mean(log_odds)
    lines = [centre + slope * (log_odds - centre) for slope in SLOPES]
    turned, as_read = (
        logsumexp([_log_evidence(line, y, seen.effective) for line in lines])
        for y in (1 - seen.y, seen.y)
    )
    return float(turned - as_read)


def _log_evidence(offset: Floats, y: Floats, weight: Floats) -> float:
    """The likelihood, with a shift of the intercept integrated out by Laplace's method."""
    precision = INTERCEPT_SD**-2
    fit = fit_logistic(np.ones((len(y), 1)), y, weight=weight, offset=offset, precision=precision)
    shift, deviation = fit.coefficients.item(), fit.root.item()
    log_likelihood = -weight @ np.logaddexp(0, (1 - 2 * y) * (offset + shift))
    return float(log_likelihood - precision * shift**2 / 2 + np.log(deviation))
