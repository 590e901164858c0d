"""What the calculator needs to draw a patient's risk over time."""

from typing import Any

import numpy as np

from bayeside.bedside.compiling import rounded
from bayeside.model import RiskModel, Target
from bayeside.study import Language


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
    }


def horizon_names(model: RiskModel, target: Target, language: Language) -> list[str]:
    horizons = sorted(model.horizons(target.name).values(), key=lambda horizon: horizon.time)
    return [horizon.length.words.text(language) for horizon in horizons]
