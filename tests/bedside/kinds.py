"""One small model of each kind, and invented patients to put to it."""

import tomllib
from functools import cache

import numpy as np
import pandas as pd
from invented import patients

import bayeside
from bayeside.bedside.steps import RISK
from bayeside.evidence.cohort.recipe import Recipe
from bayeside.model import Target
from bayeside.model.format.storage import open_model
from bayeside.model.invented import invent
from bayeside.reading.conforming import type_frame
from bayeside.study.derived import derive, yes_no

KINDS = ("cohort", "derived", "awkward", "tables", "experts", "literature", "updated", "followed")
AWKWARD = ("</script><b>x</b>", "=1+1", "${x}", 'a"b', "{=2*3}", "it's *")

DERIVED = """
[variables.age]
range = [18, 110]
[variables.lactate]
missing_is_informative = true
[derived.age]
bands = { column = "age", cuts = [50, 70], upper_inclusive = true }
[derived.low_pressure]
bands = { column = "pressure", cuts = [100], names = ["low", "normal"] }
[derived.shock]
all = [{ column = "low_pressure", equals = "low" }, { column = "lactate", at_least = 2 }]
[derived.warning]
any = ["confused", { column = "ward", equals = "trauma" }]
[derived.score]
count = ["confused", { column = "pressure", at_most = 105 }, { column = "lactate", above = 2.5 }]
[derived.high_score]
count = ["confused", "shock", { column = "pressure", above = 90, below = 110 }]
at_least = 2
"""


def register(kind, n, seed=0, gaps=0.1):
    frame = patients(n, seed, gaps)[0]
    if kind != "awkward":
        return frame
    wards = dict(zip(["medical", "surgical", "trauma"], AWKWARD[1:], strict=False))
    names = {"age": "Âge à l'entrée", "lactate": "PaO2/FiO2 ${x}", "pressure": "2 risk"}
    frame = frame.assign(
        ward=frame["ward"].map(wards), died=frame["died"].map({0: "alive", 1: "dead"})
    )
    return frame.rename(columns=names | {"confused": "__proto__", "ward": "meta"})


@cache
def model_of(kind):
    if kind in ("experts", "literature", "timeline"):
        return bayeside.demo(kind, quick=True).model
    if kind == "updated":
        seen = questions("experts", 80, gaps=0.1)
        return model_of("experts").update(seen.assign(death=np.arange(80) % 2), outcome="death")
    frame, study = register(kind, 400), bayeside.Study()
    if kind == "followed":
        days = np.random.default_rng(0).integers(1, np.where(frame["died"], 400, 1200))
        options = {"time": "days", "horizon": [365, 30, 730], "accept": True, "model_only": True}
        return bayeside.cohort(frame.assign(days=days), "died", quick=True, **options).model
    if kind == "awkward":
        labels = {name: {"label": text} for name, text in zip(frame, AWKWARD[:5], strict=False)}
        outcomes = {"died": {"label": AWKWARD[5]}}
        study = bayeside.Study(
            title=AWKWARD[0], credit=AWKWARD[1], variables=labels, outcomes=outcomes
        )
    if kind in ("awkward", "tables"):
        method = "tables" if kind == "tables" else "additive"
        return bayeside.cohort(frame, "died", study=study, method=method, quick=True).model
    targets = [Target("died", ("age", "lactate", "pressure", "confused", "ward"))]
    if kind == "derived":
        study = bayeside.Study.model_validate(tomllib.loads(DERIVED))
        inputs = ("age", "low_pressure", "shock", "warning", "score", "high_score")
        targets = [Target("died", (*inputs, "lactate not measured"))]
    else:
        frame["stayed"] = (frame["pressure"].fillna(110) + 20 * frame["died"] > 115).astype(int)
        targets.append(Target("stayed", ("age", "pressure")))
    typed = type_frame(frame)
    for name in {"confused", "died", "stayed"} & set(frame):
        typed[name] = yes_no(frame[name].to_numpy(float))
    return bayeside.load(Recipe(tuple(targets), study).fit(derive(typed, study)))


def questions(kind, n, gaps=0.3):
    """Raw answers under the variables' names, with levels as the model spells them."""
    generator = np.random.default_rng(7)
    if kind in ("experts", "literature", "updated"):
        frame = invent(open_model(model_of(kind)), None, n, seed=7, unusual=n // 2)
    else:
        frame = register(kind, n, seed=7, gaps=0).drop(columns="died")
        flag = "__proto__" if kind == "awkward" else "confused"
        frame[flag] = frame[flag].map({0: "no", 1: "yes"})
    if kind in ("cohort", "tables"):
        # Some lie beyond the training range, at either end.
        frame.loc[1::7, "lactate"] = generator.uniform(5, 14, n)[1::7].round(1)
        frame.loc[2::7, "age"] = generator.choice([12.0, 104.0], n)[2::7]
    if kind == "derived":
        frame["warning"] = generator.choice(["no", "yes", None, None], n)
        frame["score"] = generator.choice([0, 2, np.nan, np.nan], n)
    return frame.astype(object).mask(generator.random(frame.shape) < gaps).infer_objects()


def as_typed(frame):
    """Each row as what a nurse would enter."""
    rows = frame.to_dict("records")
    return [[(k, "" if pd.isna(v) else str(v)) for k, v in row.items()] for row in rows]


def worked(found, patient):
    """The risk that a workbook's formulas give for one row of `questions`."""
    columns = {question.name: question.column for question in found.asked.questions}
    answers = {
        name: columns[name].levels.index(value) if columns[name].levels else value
        for name, value in patient.dropna().items()
        if name in columns
    }
    return found.worked(answers)[RISK]
