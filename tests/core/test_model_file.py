"""Files under `released/` were saved by a release, from invented patients or the demonstrations'
published figures. Every later release must open them whole and give the same risks."""

import hashlib
import json
import tomllib
from collections import Counter
from dataclasses import fields
from functools import reduce
from operator import getitem
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest

import bayeside
from bayeside import reading
from bayeside.core.messages import Message
from bayeside.model.format import schema, storage
from bayeside.model.format.migrations import VERSION, migrated
from bayeside.model.format.storage import open_model
from bayeside.model.invented import invent

ROOT = Path(__file__).parents[2]
MODELS = sorted(path.parent for path in ROOT.glob("tests/released/*/*/model.json"))
STUDIES = sorted(ROOT.glob("tests/released/*/*.toml"))
each_model = pytest.mark.parametrize("folder", MODELS, ids=lambda f: f"{f.parent.name}-{f.name}")


def holds_all_of(now, then):
    """Later releases may add keys, but may lose or change nothing."""
    if isinstance(then, dict):
        return all(key in now and holds_all_of(now[key], then[key]) for key in then)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds_all_of, now, then))
    return now == then


def leaves(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from leaves(each)
    else:
        yield value


def altered(folder, change, tmp_path):
    """A released file after `change`, with its checksum mended."""
    document = json.loads((folder / "model.json").read_bytes())
    change(document)
    body = json.dumps(document["model"], sort_keys=True).encode()
    document["sha256"] = hashlib.sha256(body).hexdigest()
    (tmp_path / "model.json").write_text(json.dumps(document), encoding="utf-8")
    return tmp_path


def test_there_is_a_file_of_each_kind():
    kinds = {"cohort", "tables", "experts", "literature", "timeline", "updated", "combined"}
    for version in range(1, VERSION + 1):
        assert {folder.name for folder in MODELS if folder.parent.name == str(version)} >= kinds
    assert STUDIES


@each_model
def test_a_released_model_opens_whole_and_gives_the_same_risks(folder, tmp_path):
    model = bayeside.load(folder)
    found = model.predict(folder / "patients.csv").reset_index(drop=True).drop(columns="flag")
    pd.testing.assert_frame_equal(found, pd.read_csv(folder / "risks.csv"), atol=1e-8)
    then = json.loads((folder / "model.json").read_bytes())
    now = json.loads(model.save(tmp_path / "model.json").read_bytes())
    assert (now["version"], now["written_by"]) == (VERSION, bayeside.__version__)
    assert holds_all_of(now["model"], migrated(then["model"], then["version"]))
    assert not Counter(leaves(then["model"])) - Counter(leaves(now["model"]))
    jsonschema.validate(now, storage.schema())
    assert model.export("calculator", tmp_path / "calculator.html").stat().st_size > 10_000


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_study_opens_whole(path):
    declared = reading.load_study(path).model_dump(exclude_unset=True)
    written = tomllib.loads(path.read_text(encoding="utf-8"))
    assert declared.keys() == written.keys()
    for section in written.keys() & {"variables", "derived", "outcomes"}:
        assert {n: set(keys) for n, keys in declared[section].items()} == {
            n: set(keys) for n, keys in written[section].items()
        }


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs/model.schema.json").read_bytes())
    current = storage.schema()
    assert published["properties"]["model"]["properties"].keys() == (
        current["properties"]["model"]["properties"].keys()
    )
    assert {name: set(part.get("properties", ())) for name, part in published["$defs"].items()} == {
        name: set(part.get("properties", ())) for name, part in current["$defs"].items()
    }


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: text.replace('"weights":[-', '"weights":[', 1), "edited or damaged"),
        (lambda text: text.replace('"version":1', '"version":99', 1), "newer release"),
        (lambda text: text.replace('"version":1', '"version":0', 1), "no release"),
        (lambda text: text.replace('"version":1', '"version":true', 1), "no release"),
        (lambda text: '{"outcomes": {}}', "not a Bayeside model file"),
        (lambda text: "[" * 100_000, "not a whole model file"),
    ],
)
def test_a_spoilt_file_gets_a_clear_error(spoil, complaint, tmp_path):
    text = (ROOT / "tests/released/1/cohort/model.json").read_text(encoding="utf-8")
    (tmp_path / "model.json").write_text(spoil(text), encoding="utf-8")
    with pytest.raises(bayeside.DataError, match=complaint):
        bayeside.load(tmp_path / "model.json")


def objects(value, path=()):
    """The path of one JSON object of each shape, but for those whose keys the user chooses."""
    if isinstance(value, dict):
        yield path
        for key, each in value.items():
            yield from objects(each, (*path, key)) if key != "study" else [(*path, key)]
    elif isinstance(value, list) and value:
        for place in {0, len(value) - 1}:
            yield from objects(value[place], (*path, place))


@each_model
def test_an_unknown_key_anywhere_is_refused(folder, tmp_path):
    for path in objects(json.loads((folder / "model.json").read_bytes())):
        if {"cautions", "provisional_cautions"}.isdisjoint(path):
            spoilt = altered(
                folder, lambda d, p=path: reduce(getitem, p, d).update(link="cloglog"), tmp_path
            )
            with pytest.raises(bayeside.DataError, match="does not understand"):
                bayeside.load(spoilt)


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model["network"]["nodes"][-1].update(kind="spline"),
        lambda model: model["network"]["nodes"][-1]["weights"].__setitem__(0, None),
        lambda model: model["sources"][0].update(kind="oracle"),
        lambda model: model["cautions"].append({"code": "core.future", "parameters": {}}),
        lambda model: model.pop("network"),
    ],
)
def test_an_unknown_value_is_refused(change, tmp_path):
    spoilt = altered(ROOT / "tests/released/2/cohort", lambda file: change(file["model"]), tmp_path)
    with pytest.raises(bayeside.DataError, match="does not understand"):
        bayeside.load(spoilt)


def test_the_schema_has_a_place_for_every_field_of_every_class():
    for record in schema.Record.__subclasses__():
        assert {f.name for f in fields(record.builds)} <= record.model_fields.keys(), record


@each_model
def test_a_released_model_takes_a_further_update(folder, tmp_path):
    model = bayeside.load(folder)
    inner, random = open_model(model), np.random.default_rng(0)
    if folder.name == "timeline":
        stays = pd.DataFrame({"id": range(60), "end": 3, "died": [0, 0, 1] * 20, "age": 60})
        batch = stays.merge(pd.DataFrame({"day": [0, 1]}), how="cross").assign(pressure=110)
        batch["lactate"] = (2 + batch["died"] + random.random(120)).round(1)
    else:
        batch = invent(inner, None, 60).filter(items=list(inner.inputs))
        batch["new outcome"] = random.random(60) < inner.risks(batch)
        batch = batch.rename(columns={"new outcome": inner.target().name})
    given = {} if folder.name == "timeline" else {"event": "yes", "new_predictors": False}
    settled = {target.name: {"all_known": True} for target in inner.targets if target.baseline}
    given["study"] = bayeside.Study(file={"earlier_patients": "none"}, outcomes=settled)
    after = bayeside.load(
        model.update(batch, inner.target().name, **given).save(tmp_path / "m.json")
    )
    assert open_model(after).sources[-1].kind == "update"
    patients = folder / "patients.csv"
    change = after.predict(patients)["risk"] - model.predict(patients)["risk"]
    assert (change.abs() > 0).all()


def test_an_update_withdraws_a_caution_that_format_1_held_as_a_sentence(tmp_path):
    said = {"en": str(Message("updating.no_events_yet")), "fr": "Aucun patient local…"}
    folder = ROOT / "tests/released/1/updated"
    model = bayeside.load(altered(folder, lambda d: d["model"]["cautions"].append(said), tmp_path))
    assert said["en"] in model.describe()
    batch = invent(open_model(model), None, 30).assign(death=[0, 1] * 15)
    assert said["en"] not in model.update(batch).describe()


def test_a_change_of_layout_is_harmless(tmp_path):
    folder = ROOT / "tests/released/1/cohort"
    spaced = json.dumps(json.loads((folder / "model.json").read_bytes()), indent=2)
    (tmp_path / "model.json").write_text(spaced, encoding="utf-8-sig", newline="\r\n")
    assert storage.dumps(open_model(bayeside.load(tmp_path))) == storage.dumps(
        open_model(bayeside.load(folder))
    )
