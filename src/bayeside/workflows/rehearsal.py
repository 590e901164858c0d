"""What any job would ask and assume, found by stopping it once it has read its data."""

from collections.abc import Callable

from bayeside.core.errors import DataError
from bayeside.core.questions import Question
from bayeside.workflows.answering import Rehearsed, rehearsing
from bayeside.workflows.review import Review


def rehearse(job: Callable[[], object]) -> Review:
    try:
        with rehearsing():
            job()
    except Rehearsed as stopped:
        found = stopped.found
        assumed = {question.message: question for question in found.assumptions}
        assumptions = (assumed.get(note) or Question(note, blocks=False) for note in found.notes)
        return Review(
            found.questions,
            tuple(assumptions),
            found.error.messages if found.error else (),
            getattr(found.value, "set_aside", {}),
        )
    except DataError as error:
        return Review((), (), error.messages)
    return Review((), ())
