"""Tokens planted in invented patients' cells must reach no file of any command."""

import base64
import io
import logging
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayeside
from bayeside.core import progress
from bayeside.core.messages import Message, listing
from bayeside.core.questions import OpenQuestions
from bayeside.evidence.cohort.enrolment import read_enrolment
from bayeside.model.format import storage
from bayeside.reading import conform, read_table
from bayeside.study import Study
from bayeside.workflows.answering import answered, asking
from bayeside.workflows.export import ENDINGS, exports_of

CASES = Path(__file__).parents[1] / "cases" / "privacy"
# Every planted text holds the first; the others are a telephone number and the ids.
TOKEN = re.compile(rb"zqx|612345678|6\.1234\d*e|HX77\d\d\d", re.IGNORECASE)
LIGHT = {"quick": True, "comparators": [], "repeats": 1, "bootstraps": 0}


def contents(data):
    """The bytes, and those of whatever is zipped or in base64 within them."""
    yield data
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                yield from contents(archive.read(name))
    for encoded in re.findall(rb"base64,([\w+/=]+)", data):
        yield from contents(base64.b64decode(encoded))


def leaks(folder, token=TOKEN):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    return [
        (path.name, text[max(hit.start() - 60, 0) : hit.end() + 20])
        for path in files
        for part in contents(path.read_bytes())
        # Any three letters turn up in enough base64.
        for text in [path.name.encode() + re.sub(rb"base64,[\w+/=]+|[\w+/=]{40,}", b"", part)]
        if not part.startswith(b"PK") and (hit := token.search(text))
    ]


def answering(questions):
    """Whichever choice puts the most of the cells into the study."""

    def quoted(choice):
        return len(TOKEN.findall(choice.lines().encode())), "not_measured" in choice.label.code

    return [max(q.choices, key=quoted).filled(5) for q in questions]


def register(seed=0, n=240):
    random = np.random.default_rng(seed)
    age, lactate = random.integers(20, 90, n), random.gamma(4, 0.6, n).round(1)
    signs = ["fever", "cough", "rash", "fever, cough", "fever, rash", "cough, rash"]
    frame = pd.DataFrame(
        {
            "patient_id": [f"HX77{i:03}" for i in range(n)],
            "age": age,
            "lactate": lactate,
            "ward": random.choice(["medical", "surgical", "maternity"], n),
            "signs": random.choice(signs, n),
            "who": [
                f"Zqx{'abcdefghijkl'[i // 24]} {'mnopqrstuvwx'[i // 2 % 12]}" for i in range(n)
            ],
            "status": np.where(random.random(n) < expit(lactate - 3), "died", "recovered"),
        }
    ).astype(object)
    frame.loc[[3, 4, 5, 6], "ward"] = "Zqxward"
    frame.loc[7, "ward"] = "ZQXWARD "
    frame.loc[7, "patient_id"] = frame.loc[6, "patient_id"]
    frame.loc[8, "ward"] = "seen by Dr Zqxdoctor at home"
    frame.loc[9, "lactate"] = "ask Zqxnurse"
    frame.loc[10, "age"] = 612345678
    frame.loc[11, "status"] = "gone with Zqxbrother"
    frame.loc[12, "status"] = "Zqxending"
    # One patient, on enough rows to pass for several.
    again = frame.loc[[13] * 6].assign(
        ward="Zqxprivate room",
        signs="fever, Zqxtick",
        mark="Zqxmark",
        lactate=[1.1, 1.2, 1.3, 1.4, 1.5, 1.6],
    )
    frame = pd.concat([frame, again, again.assign(lactate="Zqxcode")], ignore_index=True)
    return frame


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    register().to_csv(folder / "in.csv", index=False)
    with asking(answering):
        return bayeside.cohort(
            folder / "in.csv", "status", accept=True, out=folder / "out", **LIGHT
        ), folder / "out"


def test_cohort(built):
    results, out = built
    assert not leaks(out)
    assert results.model.inputs["ward"].levels == ("maternity", "medical", "surgical", "other")
    assert set(results.model.inputs) == {
        *("age", "lactate", "mark", "ward", "signs: cough", "signs: fever", "signs: rash")
    }
    remembered = storage.load(out).study.outcomes["status"].placements
    assert remembered == {"died": "event", "recovered": "no_event"}


def test_the_search_finds_what_is_hidden(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet", "<t>Zqx</t>" * 9)
    (tmp_path / "b.html").write_bytes(b'"data:;base64,' + base64.b64encode(b"<t>Zqx</t>") + b'"')
    assert {name for name, _ in leaks(tmp_path)} == {"a.xlsx", "b.html"}


def test_exports(built, tmp_path):
    model = built[0].model
    for to in exports_of(storage.open_model(model)):
        ending = ENDINGS[to][0] if to in ENDINGS else f".{to}"
        model.export(to, tmp_path / f"{to}{ending}", language="fr")
    assert not leaks(tmp_path)
    assert "Autre" in (tmp_path / "card.html").read_text(encoding="utf-8")


def test_a_rare_outcome_is_asked_about_again_and_unseen_text_is_flagged(built):
    with pytest.raises(OpenQuestions, match="Zqxending"):
        bayeside.validate(built[1], register(1))
    patients = pd.DataFrame({"age": [50] * 3, "ward": ["Zqxward", "other", "medical"]})
    risks = built[0].model.predict(patients)
    assert risks["risk"][0] == risks["risk"][1] != risks["risk"][2]
    assert risks["flag"].fillna("").tolist() == ["other:ward", "", ""]


@pytest.mark.parametrize("job", [bayeside.validate, bayeside.update])
def test_new_patients(built, job, tmp_path, caplog):
    frame = register(1).assign(road=["north", "south", "east"] * 84)
    frame.loc[[1, 2], "road"] = "Zqxlane"
    frame.loc[13, "road"] = frame.loc[240:, "road"] = "Zqxavenue"
    frame.loc[20:29, "ward"] = "burns"
    study = Study(update={"predictors": {"road": True}})
    with asking(answering), caplog.at_level(logging.WARNING):
        results = job(
            built[1],
            frame.set_axis("Zqx" + frame.index.astype(str)),
            accept=True,
            out=tmp_path / "out",
            study=study,
            quick=True,
        )
    results.model.save(tmp_path / "held.json")
    assert not leaks(tmp_path)
    assert "Zqxward" in caplog.text
    if job is bayeside.update:
        assert "burns" in results.model.inputs["ward"].levels
        assert results.model.inputs["road"].levels == ("east", "north", "south", "other")


def test_literature(tmp_path):
    effects = pd.DataFrame(
        {"study": ["A", "B"] * 2, "factor": ["fever"] * 2 + ["rash"] * 2, "or": 2, "lo": 1, "hi": 4}
    )
    frame = register()
    frame = frame.assign(
        **{
            s: frame["signs"].str.contains(s).map({True: "yes", False: "no"})
            for s in ("fever", "rash")
        }
    )
    frame.loc[2, "fever"] = "says Zqxmother"
    with asking(answering):
        bayeside.literature(
            effects, 0.3, outcome="status", cohort=frame, accept=True, out=tmp_path, quick=True
        )
    assert not leaks(tmp_path)


def test_init(tmp_path):
    register().to_csv(tmp_path / "in.csv", index=False)
    (tmp_path / "out").mkdir()
    draft = bayeside.init(tmp_path / "in.csv", tmp_path / "out" / "study.toml")
    assert not leaks(draft.parent)
    assert '"surgical"' in draft.read_text()


def test_timeline(tmp_path):
    random, stays = np.random.default_rng(0), register()[:150].drop(columns=["signs", "lactate"])
    stays = stays.drop_duplicates("patient_id")
    stays = stays.assign(end=random.integers(5, 9, len(stays)))
    stays.loc[30, "status"] = "Zqxaway"
    rows = stays[["patient_id"]].merge(pd.DataFrame({"day": range(6)}), how="cross")
    rows = rows.assign(variable="crp", value=random.gamma(4, 20, len(rows)).round(1).astype(object))
    rows.loc[:5, "variable"] = "Zqxassay"
    rows.loc[6:11, "value"] = "Zqxtube"
    keys = {"id": "patient_id", "time": "day", "end": "end", "slice": 1}
    study = Study(outcomes={"status": {"censored": ["Zqxaway"]}})
    options = {"patients": stays, "accept": True, "quick": True}
    with asking(answering):
        results = bayeside.timeline(
            rows, "status", **keys, **options, study=study, out=tmp_path / "a"
        )
        bayeside.validate(results.model, rows, **options, out=tmp_path / "b")
        rows["value"] = random.gamma(4, 20, len(rows)).round(1)
        stays["age"] = random.integers(20, 90, len(stays))
        bayeside.update(results.model, rows, **options, out=tmp_path / "c")
    assert not leaks(tmp_path)
    assert results.model.inputs["ward"].levels[-1] == "other"


def test_a_note_that_nobody_foresaw_keeps_its_cells_on_the_screen(caplog):
    frame = register().set_index("patient_id")

    def read(study):
        table = read_table(frame, study)
        conform(table, [], also=["status"])
        parts = {
            "whole": "Zqxnurse",
            "folded": "zqxending",
            "glued": "ward=Zqxdoctor!",
            "nested": listing(["medical", "Zqxbrother"]),
            "worded": {"fr": "Zqxnurse"},
            "value": 612345678.0,
        }
        note = Message("core.place", table.where("age", "HX77010"), **parts)
        progress.note(Message("core.listing", items=["Zqxnurse"]))
        return {"notes": [note]}

    with caplog.at_level(logging.WARNING):
        kept = repr(answered(read, Study()).value)
    assert not TOKEN.search(kept.encode())
    assert "'medical'" in kept and "'age'" in kept and "Zqxnurse" in caplog.text


@pytest.mark.parametrize("seed", range(5))
def test_a_level_keeps_its_name_just_when_five_patients_have_it(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"patient_id": random.integers(0, 150, 300)})
    towns = [f"{a}{a}{a}town" for a in "abcdefghijklmnop"]
    home = random.choice(towns, 150, p=random.dirichlet(np.full(16, 1.0)))
    frame = frame.assign(
        town=home[frame["patient_id"]], x=random.normal(size=300), died=random.integers(0, 2, 300)
    )
    patients = frame.groupby("town")["patient_id"].nunique()
    expected = frame["town"].where(frame["town"].map(patients) >= 5, "other")
    assert read_enrolment(frame, "died", None, Study()).frame["town"].tolist() == expected.tolist()


def test_declared_numeric_and_dictionary_levels_keep_their_names():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.choice(["north", "south"], 100) for name in "abc"})
    frame = frame.assign(x=random.normal(size=100), died=random.integers(0, 2, 100))
    frame.loc[:2, ["a", "b", "c"]] = [
        ["west", "3", "Autre"],
        ["west", "oui", "Zqx"],
        ["west", "transféré", "north"],
    ]
    study = Study(variables={"a": {"levels": ["north", "south", "west"]}})
    typed = read_enrolment(frame, "died", None, study).frame
    assert list(typed["a"][:1]) + list(typed["b"][:3]) == ["west", "3", "oui", "transféré"]
    assert list(typed["c"].cat.categories) == ["north", "south", "other"]


@pytest.mark.parametrize(
    ("case", "outcome", "column"),
    [
        ("repeated_names", "died", "nom_complet"),
        ("names_twice", "death", "patient"),
        ("lone_remark", "death", "name"),
        ("id_in_note", "death", "subject"),
    ],
)
def test_the_cases(case, outcome, column, tmp_path):
    frame = pd.read_csv(CASES / f"{case}.csv", dtype=str)
    results = bayeside.cohort(CASES / f"{case}.csv", outcome, accept=True, out=tmp_path, **LIGHT)
    assert column not in results.model.inputs
    counts = frame.melt()["value"].value_counts()
    rare = [
        text
        for text, n in counts.items()
        if n < 5 and re.search("[A-Za-z]{2}", text) and len(text) > 5
    ]
    assert rare and not leaks(tmp_path, re.compile("|".join(map(re.escape, rare)).encode()))


def test_names_on_every_row_of_a_stay(tmp_path):
    path, keys = CASES / "names_timeline.csv", {"id": "id", "time": "day", "end": "end", "slice": 1}
    results = bayeside.timeline(path, "death", **keys, accept=True, quick=True, out=tmp_path)
    assert "patient" in results.summary["set_aside"]
    names = "|".join({*pd.read_csv(path)["patient"], "MRN7"})
    assert not leaks(tmp_path, re.compile(names.encode()))
