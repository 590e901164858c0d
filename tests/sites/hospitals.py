"""Invented patients at several sites, whose true risks are known."""

import numpy as np
import pandas as pd
from scipy.special import expit

import bayeside

SHIFTS = np.array([-1.0, 0.9, 0.0, 0.5, -0.5, 0.3, -0.3, 0.7, -0.7, 0.1])


def patients(each, sites=5, seed=0, *, baseline=-1.5, shifts=SHIFTS, stronger_at=None):
    """The frame, and each row's true risk. `marker` only runs with the site's shift."""
    rng, site = np.random.default_rng(seed), np.repeat(np.arange(sites), each)
    first, second, noise = rng.normal(size=(3, len(site)))
    second = 0.6 * first + 0.8 * second
    sign = rng.random(len(site)) < 0.3
    effect = np.where(site == stronger_at, 3.0, 0.8)
    risk = expit(baseline + shifts[site] + 0.8 * first + 0.5 * second + effect * sign)
    frame = pd.DataFrame(
        {
            "place": [f"Hôpital {chr(65 + n % 26)}{n // 26 or ''}" for n in site],
            "first": first.round(2),
            "second": second.round(2),
            "marker": (noise + 1.5 * shifts[site]).round(2),
            "sign": sign.astype(int),
            "died": (rng.random(len(site)) < risk).astype(int),
        }
    )
    order = rng.permutation(len(site))
    return frame.iloc[order].reset_index(drop=True), risk[order]


def built(frame, **options):
    return bayeside.cohort(frame, "died", **({"quick": True, "model_only": True} | options))


def expected_loss(model, frame, truth, **options):
    risk = model.predict(frame, **options)["risk"]
    return -np.mean(truth * np.log(risk) + (1 - truth) * np.log1p(-risk))
