import json
from typing import get_args

import pytest

from unstall.analysis import catalog
from unstall.app.evidence import load_advisories
from unstall.model.errors import InputError
from unstall.systems.advisories import entries

ENTRY = {"id": "own", "component": "kubelet", "affected": [{"fixed": "1.2.3"}], "symptom": "Hangs."}


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "own.yaml").write_text(text, encoding)
    return load_advisories([str(tmp_path / "own.yaml")])


def test_the_catalogue_is_consistent():
    known = load_advisories()
    assert len({each.id for each in known}) == len(known)
    assert {each.component for each in known} == set(entries.read_data("images", dict))
    assert {each.test for each in known} == {None, *get_args(entries.PreconditionTest)}
    assert all(each.cause in catalog.causes() and each.source for each in known)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_adds_and_replaces(tmp_path, encoding):
    first, *_ = built_in = load_advisories()
    known = load(tmp_path, json.dumps([ENTRY, ENTRY | {"id": first.id}]), encoding)
    assert len(known) == len(built_in) + 1
    assert known[0].symptom == known[-1].symptom == "Hangs."


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"afected": []}, "unknown field `afected`"),
        ({"affected": []}, "affected"),
        ({"affected": [{"from": 1.34}]}, "three parts"),
        ({"affected": [{"fixed": "soon"}]}, "'soon' is not a version"),
        ({"affected": [{"from": "1.2.3", "fixed": "1.2.3"}]}, "ends before it starts"),
        ({"affected": [{}]}, "a range needs"),
        ({"cause": "unknown"}, "no cause is called"),
        ({"grade": "C"}, "grade"),
        ({"test": "moon"}, "moon"),
        ({"test": "multus"}, "needs a `precondition`"),
        ({"messages": [[" "]]}, "blank"),
        ({"id": "first"}, "same id"),
    ],
)
def test_a_bad_entry_is_named(tmp_path, change, complaint):
    with pytest.raises(InputError, match=rf"own\.yaml: entry 2 \('\w+'\): .*{complaint}"):
        load(tmp_path, json.dumps([ENTRY | {"id": "first"}, ENTRY | change]))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "a list"),
        ("id: x", "a list"),
        ("- [a\n- b", "line"),
        ("- a\n---\n- b\n- c", "one YAML"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, complaint):
    with pytest.raises(InputError, match=rf"own\.yaml: .*{complaint}"):
        load(tmp_path, text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="absent: No such file"):
        load_advisories([str(tmp_path / "absent")])
