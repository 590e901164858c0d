"""How held-out patients' risks move when parameters or inputs are disturbed."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from bayeside.core import parallel
from bayeside.core.arrays import Floats, Integers
from bayeside.core.messages import Message
from bayeside.model import RiskModel
from bayeside.model.outcome import Outcome
from bayeside.model.rows import Rows, Typed
from bayeside.validation.comparison import mean_auc

NOISE, MISSING = (0.05, 0.10, 0.15), (0.10, 0.20, 0.30)
STRESSES = (
    *(("parameter noise", level) for level in NOISE),
    *(("input noise", level) for level in NOISE),
    *(("missing inputs", level) for level in MISSING),
)

Learn = Callable[[Typed], RiskModel]


def stress(
    learn: Learn,
    frame: pd.DataFrame,
    folds: Integers,
    rows: Integers,
    cutoffs: Mapping[str, float],
    *,
    draws: int,
    seed: int = 0,
    jobs: int = 1,
) -> dict[str, pd.DataFrame]:
    """For each outcome in `cutoffs`, a row per stress, after one row for none.

    The patients at `rows` are each scored by the model learned without their fold. `robustness`
    is 1 − SD/mean of a patient's disturbed risks, averaged over patients.
    """
    numbers = np.unique(folds[rows]).tolist()
    tasks = list(zip(numbers, parallel.seeds(seed, len(numbers)), strict=True))
    shared = learn, frame, folds, rows, draws
    results = parallel.spread(
        _stress_fold, shared, tasks, jobs=jobs, label=Message("core.stage.stress")
    )
    order = np.concatenate([rows[folds[rows] == number] for number in numbers])
    tables = {}
    for name, cutoff in cutoffs.items():
        outcome = Outcome.from_frame(frame, name)[order]
        known = outcome.observed
        risks = np.concatenate([result[name] for result in results], axis=-1)[..., known]
        calm = risks[0, 0]
        tables[name] = pd.DataFrame(
            {
                "stress": kind,
                "level": level,
                "auc": mean_auc(outcome[known], shaken).value,
                "risk_change": np.abs(shaken - calm).mean(),
                "reclassified": ((shaken >= cutoff) != (calm >= cutoff)).mean(),
                "robustness": 1 - np.mean(shaken.std(axis=0, ddof=1) / shaken.mean(axis=0)),
            }
            for (kind, level), shaken in zip([("none", 0.0), *STRESSES], risks, strict=True)
        )
    return tables


def with_noisy_parameters(model: RiskModel, level: float, rng: np.random.Generator) -> RiskModel:
    """Each weight and table cell is multiplied by 1 + N(0, level²); rows are renormalised."""

    nodes = (model.network[name].perturbed(level, rng) for name in sorted(model.network.names))
    return model.with_nodes(nodes)


def with_noisy_inputs(
    inputs: pd.DataFrame, level: float, spreads: pd.Series, rng: np.random.Generator
) -> pd.DataFrame:
    """A measurement moves by N(0, (level × its SD)²); a share `level` of categories are wrong."""
    noisy = {}
    for name, column in inputs.items():
        if column.dtype != "category":
            noisy[name] = column.to_numpy() + level * spreads[name] * rng.normal(size=len(column))
            continue
        codes, levels = column.cat.codes.to_numpy(), len(column.cat.categories)
        other = (codes + rng.integers(1, max(levels, 2), len(codes))) % max(levels, 1)
        wrong = (rng.random(len(codes)) < level) & (codes >= 0)
        noisy[name] = pd.Categorical.from_codes(np.where(wrong, other, codes), dtype=column.dtype)
    return pd.DataFrame(noisy, index=inputs.index)


def _stress_fold(
    shared: tuple[Learn, pd.DataFrame, Integers, Integers, int],
    task: tuple[int, np.random.SeedSequence],
) -> dict[str, Floats]:
    """Risks by outcome, shaped (stress, draw, patient)."""
    learn, frame, folds, rows, draws = shared
    train, rng = frame[folds != task[0]], np.random.default_rng(task[1])
    model = learn(train)
    names = sorted(model.inputs)
    patients = frame.iloc[rows[folds[rows] == task[0]]][names]
    copies = pd.concat([patients] * draws, ignore_index=True)
    spreads = train[names].select_dtypes("number").std().fillna(0)
    calm = Rows(patients)
    runs: list[list[tuple[RiskModel, Typed]]] = [[(model, calm)]]
    for kind, level in STRESSES:
        if kind == "parameter noise":
            runs.append([(with_noisy_parameters(model, level, rng), calm) for _ in range(draws)])
        elif kind == "input noise":
            runs.append([(model, with_noisy_inputs(copies, level, spreads, rng))])
        else:
            runs.append([(model, copies.mask(rng.random(copies.shape) < level))])
    # The undisturbed risks are repeated to fill their draws.
    shape = draws, len(patients)
    return {
        t.name: np.array([np.resize([m.risks(f, t.name) for m, f in run], shape) for run in runs])
        for t in model.targets
    }
