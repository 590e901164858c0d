"""The arguments that say how long patients were followed, and by when the risk is wanted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayeside.reading.arguments import Columns, as_names
from bayeside.reading.names import Names
from bayeside.study import Study
from bayeside.study.durations import Duration
from bayeside.study.outcomes import listed

Horizons = float | str | Sequence[float | str] | None
Values = str | float | Sequence[str | float] | None


class Timing(NamedTuple):
    time: str | None = None
    start: str | None = None
    horizon: Horizons = None
    competing: Values = None

    def declared_in(self, study: Study, outcomes: Columns) -> Study:
        """With these in place of what the study says of each outcome."""
        keys: dict[str, object] = {"time": self.time, "start": self.start}
        for key, values in (("horizon", self.horizon), ("competing", self.competing)):
            keys[key] = [np.asarray(value).item() for value in listed(values)]
        for horizon in listed(keys["horizon"]):
            Duration.read(horizon)
        if not (given := {key: value for key, value in keys.items() if value}):
            return study
        names = (Names(study.outcomes).find(name) or name for name in as_names(outcomes))
        return study.patched({"outcomes": dict.fromkeys(names, given)})
