"""What the calculator needs to draw a patient's risk over time, and to speak of time."""

from typing import Any

import numpy as np

from bayeside.bedside.compiling import rounded
from bayeside.model import RiskModel, Target
from bayeside.study import Language
from bayeside.study.durations import Duration, TimeUnit


def course(model: RiskModel, target: Target) -> dict[str, Any] | None:
    """For the first horizon of an outcome with follow-up."""
    if (baseline := target.baseline) is None:
        return None
    times, nodes = np.array(baseline.times), model.network.additive
    ends = sorted((horizon.time, name) for name, horizon in model.horizons(target.name).items())
    places = np.searchsorted(times, [time for time, _ in ends])
    # Averaging over sites moves each horizon's intercept a little, and the curve must meet them.
    exact = [nodes[name].weights[0] - nodes[target.name].weights[0] for _, name in ends]
    shifts = np.array(baseline.shifts)
    shifts += np.interp(shifts, shifts[places], exact - shifts[places])
    return {
        "times": rounded(times / times[-1]),
        "shifts": rounded(shifts),
        "horizons": places.tolist(),
        "targets": [name for _, name in ends],
    }


def spoken(time: float, unit: TimeUnit | None) -> Duration:
    """In years, months or days where it is a whole number of them, and else as it was given."""
    given = Duration(time, unit).spoken()
    larger: dict[TimeUnit | None, TimeUnit] = {"days": "months", "hours": "days"}
    if other := larger.get(given.unit):
        count = given.counted_in(other)
        if count >= 1 and abs(count - round(count)) < 1e-3:
            return Duration(round(count), other)
    return given


def horizon_names(model: RiskModel, target: Target, language: Language) -> list[str]:
    horizons = sorted(model.horizons(target.name).values(), key=lambda horizon: horizon.time)
    return [horizon.length.words.text(language) for horizon in horizons]
