"""Invented equations and scores, each with its risk written out by hand."""

import io

import numpy as np
import pandas as pd
from scipy.special import expit

import bayeside
from bayeside.study import Study


def terms(text):
    return pd.read_csv(io.StringIO(text), dtype=str)


def built(text, study=None, **options):
    return bayeside.equation(terms(text), "died", study=Study(**study or {}), **options)


CURVED = """\
variable,level,coefficient,from,to,centre,scale,power,min,max,mean,sd,frequency
intercept,,33.9,,,,,,,,,,
age,,0.31,,,50,10,1,16,100,60,15,
age,,0.042,,,50,10,2,,,,,
age,,-0.004,70,,70,,3,,,,,
crp,,0.45,,,,,0,0.1,500,80,70,
urea,,-0.6,,,,10,-2,2,60,9,4,
ph,,-5.1,,,,,,,,7.36,0.09,
sbp,,0.9,,90,,,,,,,,0.1
sbp,,0.35,90,110.5,,,,,,,,0.25
ward,medical,0,,,,,,,,,,
ward,surgical,-0.4,,,,,,,,,,0.3
ward,icu,0.8,,,,,,,,,,0.2
shock,yes,1.2,,,,,,,,,,0.15
"""


def curved_patients(n, seed=0):
    draw = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": draw.integers(16, 101, n).astype(float),
            "crp": np.exp(draw.uniform(np.log(0.1), np.log(500), n)).round(2),
            "urea": np.exp(draw.uniform(np.log(2), np.log(60), n)).round(2),
            "ph": draw.uniform(6.8, 7.8, n).round(2),
            "sbp": draw.choice([60, 89.9999, 90, 100, 110.49, 110.5, 180], n),
            "ward": draw.choice(["medical", "surgical", "icu"], n),
            "shock": draw.choice(["no", "yes"], n),
        }
    )


def curved_risk(p):
    age = 0.031 * (p.age - 50) + 0.00042 * (p.age - 50) ** 2 - 0.004 * (p.age - 70).clip(0) ** 3
    sbp = np.select([p.sbp < 90, p.sbp < 110.5], [0.9, 0.35])
    ward = p.ward.map({"medical": 0, "surgical": -0.4, "icu": 0.8})
    labs = 0.45 * np.log(p.crp) - 60 / p.urea**2 - 5.1 * p.ph
    return expit(33.9 + age + labs + sbp + ward + 1.2 * (p.shock == "yes")).to_numpy()


BARE = "variable,level,coefficient\nintercept,,-8.8163\nage,,0.0775\ntbsa,,0.0775\ninh,Yes,1.3175"


def bare_risk(p):
    return expit(-8.8163 + 0.0775 * (p.age + p.tbsa) + 1.3175 * (p.inh == "yes")).to_numpy()


SCORE = """\
variable,level,from,to,points,frequency
confused,yes,,,1,0.2
age,,65,80,1,0.3
age,,80,,2.5,0.1
sbp,,,90,2,0.15
sex,female,,,-1,0.5
"""
# Neither logistic nor even rising.
RISKS = {"<0": "0%", "0-1": "2%", "1.5-2.5": "31%", "3": "28%", "3.5+": "57.5%"}
WITH_RISKS = {"equation": {"risks": RISKS}}


def score_patients():
    levels = [["no", "yes"], [40, 64.99, 65, 79.9, 80], [89.9, 90], ["male", "female"]]
    index = pd.MultiIndex.from_product(levels, names=["confused", "age", "sbp", "sex"])
    return index.to_frame(index=False)


def score_risk(p):
    total = (p.confused == "yes") + 1.0 * (p.age >= 65) + 1.5 * (p.age >= 80)
    total += 2 * (p.sbp < 90) - 1 * (p.sex == "female")
    return np.select([total < 0, total <= 1, total < 3, total == 3], [0, 0.02, 0.31, 0.28], 0.575)
