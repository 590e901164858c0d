"""New patients who may be cases and controls, as those behind the model were."""

from scipy.special import bdtrc

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place
from bayeside.core.questions import Choice, Question, ask
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.model import RiskModel
from bayeside.model.outcome import Labelled
from bayeside.updating.batch_answers import Answers
from bayeside.validation.case_control import as_population

# A file is doubted once its share of events is this many times the prevalence, and not by chance.
LEAST_RATIO, LEVEL = 1.5, 0.01


def sampled_at(
    model: RiskModel, patients: Labelled, answers: Answers, given: float | None, place: Place
) -> float | None:
    """The prevalence that these patients must be weighted to, if any."""
    built = CohortOptions.of(model.study).prevalence
    if given is not None or built is None:
        return given
    events, others = next(iter(patients.outcomes.values())).counts
    share, total = events / max(events + others, 1), events + others
    if answers.said.case_control is not None:
        return built if answers.said.case_control else None
    if share > LEAST_RATIO * built and bdtrc(events - 1, total, built) < LEVEL:
        choices = (
            Choice(
                Message("updating.sampled.yes", prevalence=built), answers.patch(case_control=True)
            ),
            Choice(Message("updating.sampled.no"), answers.patch(case_control=False)),
        )
        ask(Question(Message("updating.sampled", place, share=share, prevalence=built), choices))
        return built
    return None


def as_sampled(patients: Labelled, prevalence: float | None) -> Labelled:
    if prevalence is None:
        return patients
    if len(patients.outcomes) > 1:
        raise DataError(Message("cohort.prevalence_of_one"))
    outcomes = {name: as_population(each, prevalence) for name, each in patients.outcomes.items()}
    return patients._replace(outcomes=outcomes)
