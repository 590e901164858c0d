"""What the sections of a timeline's report call times, states and groups."""

import re

from bayeside.core.messages import Message, Words
from bayeside.evidence.timeline.state_sequences import NOT_MEASURED
from bayeside.model.encoders import Clock
from bayeside.report.names import level_name
from bayeside.study import Study


def time_axis(clock: Clock, longest: float) -> tuple[float, Message]:
    """What to divide times by, and the label of their axis."""
    unit, size = clock.unit_for(longest)
    return size, Message(f"timeline.axis.{unit}")


def moment(clock: Clock, time: float) -> Message:
    return clock.span(time) if time else Message("timeline.admission")


def state_name(study: Study, name: str, state: str) -> Words:
    if study.level_labels(name, state) == state:
        if state == NOT_MEASURED:
            return Message("timeline.state.not_measured")
        if band := re.fullmatch(r"band (\d+)", state):
            return Message("timeline.state.band", number=band[1])
    return level_name(study, name, state)


def groups(study: Study, event: str) -> list[Message]:
    """Those without the event, and those with it."""
    return [
        Message(f"timeline.group.{k}", outcome=study.labels(event)) for k in ("no_event", "event")
    ]
