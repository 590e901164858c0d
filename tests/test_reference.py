"""docs/reference is what docs/generate.py writes from today's code."""

import re
import runpy
from pathlib import Path

import pytest

import bayeside
from bayeside.study.study import options_tables

DOCS = Path(__file__).parent.parent / "docs"


@pytest.fixture(scope="module")
def generator():
    return runpy.run_path(str(DOCS / "generate.py"))


@pytest.fixture(scope="module")
def pages(generator):
    """This fails if a key, an option or a public name has no description."""
    return generator["pages"]()


def test_pages_are_fresh(pages):
    saved = {page.name: page.read_text("utf-8") for page in (DOCS / "reference").iterdir()}
    assert saved == pages, "Run python docs/generate.py"


def test_every_key_of_the_schemas_has_a_row(pages):
    schemas = [table.model_json_schema() for table in (bayeside.Study, *options_tables().values())]
    tables = [table for schema in schemas for table in (schema, *schema.get("$defs", {}).values())]
    keys = {key for table in tables for key in table.get("properties", ())}
    assert keys <= set(re.findall(r"^\| `(\w+)` \|", pages["study-file.md"], re.MULTILINE))


def test_every_public_name_has_a_heading(pages):
    headings = re.findall(r"^#+ `(?:bayeside\.)?(\w+)`", pages["python.md"], re.MULTILINE)
    assert set(bayeside.__all__) <= set(headings)


def test_a_name_with_no_description_is_refused(generator):
    with pytest.raises(generator["Undescribed"]):
        generator["described"](generator["_parsed"](bayeside.Model)["_files"])
