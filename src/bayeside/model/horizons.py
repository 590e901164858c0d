"""By when an outcome's risk holds, and how it grows until then."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.messages import Message, Text, in_language, languages
from bayeside.study import Study
from bayeside.study.durations import Duration, TimeUnit


@dataclass(frozen=True)
class Horizon:
    """Each horizon of an outcome is a target of its own. The first has the outcome's name."""

    outcome: str
    # As the user typed it, which names its columns of risks.
    typed: str
    # In `unit`, which is that of the training file's times, if it was known.
    time: float
    # The same, as a person would say it, in `spoken_unit`.
    spoken: float
    unit: TimeUnit | None = None
    spoken_unit: TimeUnit | None = None
    # The column of those times, which stands in for an unknown unit.
    column: str = ""

    def name(self, first: "Horizon") -> str:
        """Of its target."""
        return self.outcome if self == first else f"{self.outcome}_at_{self.typed}"

    @property
    def length(self) -> Duration:
        return Duration(self.spoken, self.spoken_unit)

    @property
    def when(self) -> Message:
        """As in "within 5 years"."""
        if self.spoken_unit:
            return Message("model.within", time=self.length.words)
        return Message("model.within.bare", horizon=self.time, column=self.column)

    def is_at(self, duration: Duration) -> bool:
        """To within the leap days."""
        return abs(duration.counted_in(self.unit) / self.time - 1) < 3e-3

    def labelling(self, event: Text, first: "Horizon") -> Text:
        """What to call its target. `event` may already end with the `first` horizon's words."""
        labels = {}
        for language in languages():
            what = in_language(event, language).removesuffix(first.when.text(language)).strip()
            labels[language] = Message("model.outcome_within", outcome=what, when=self.when).text(
                language
            )
        return labels


@dataclass(frozen=True)
class Baseline:
    """By each of `times`, the log-odds of the event is that of the first horizon plus a shift."""

    times: tuple[float, ...]
    shifts: tuple[float, ...]
    # About how many events came in the interval that ends at each time.
    events: tuple[float, ...]

    @classmethod
    def of(cls, times: Floats, shifts: Floats, events: Floats) -> Self:
        return cls(*(tuple(each.tolist()) for each in (times, shifts, np.round(events))))

    def shifts_from(self, time: float) -> Floats:
        """As they are for the horizon at `time`."""
        return np.array(self.shifts) - np.interp(time, self.times, self.shifts)


def labelled(study: Study, horizons: Mapping[str, Horizon], event: Text) -> Study:
    """With a label for each of one outcome's targets, so that every risk says its horizon."""
    first = next(iter(horizons.values()))
    for name, horizon in horizons.items():
        label = {"label": horizon.labelling(event, first)}
        study = study.with_outcome(name, study.outcomes[name].model_copy(update=label))
    return study
