import csv
import io

import pytest

from tests.builders import NETWORK, event, pod, running
from tests.profiles.runs import dump, many, no_room, profile, started

RUN = [*many(3), *started("cold", pull=50, node="n2"), no_room("big")]


def rows(result):
    return list(csv.DictReader(io.StringIO(result.out, newline="")))


def test_the_text_says_who_is_in_the_figures(tmp_path):
    old = pod("old", age=90000, state=running(500), restarts=1, ready_after=89500)
    text = " ".join(profile(tmp_path, [*RUN, old]).out.split())
    assert text.startswith("6 pods: 4 ready, 1 stuck, 1 with no usable times")
    assert "total 5 3s ≥10m ≥10m ≥10m" in text
    assert "nearest rank over 5 pods" in text
    assert "leave out 1 pod" in text


def test_the_text_fits_80_columns_and_is_inert(tmp_path):
    name = "a" * 200 + "\x1b[2J\u202e"
    old = pod("old", age=900000, state=running(899000), ready_after=800000)
    items = [
        *RUN,
        old,
        pod(name, node="n\x1b]0;x\x07"),
        event("FailedCreatePodSandBox", NETWORK + "\x1b[31m", 5, about=f"Pod/{name}"),
    ]
    baseline = dump(tmp_path / "before.json", [*many(2), old])
    for by in ("node", "workload", "image"):
        lines = profile(tmp_path, items, "--by", by, "--compare", baseline).out.splitlines()
        assert max(map(len, lines)) <= 80
        assert all(line.isprintable() for line in lines)


def test_json_holds_every_start(tmp_path):
    answer = profile(tmp_path, RUN, "-o", "json").json
    assert answer["schemaVersion"] == 1
    assert answer["total"]["max"] == {"seconds": 600, "atMost": None, "bound": "at-least"}
    assert sorted(start["outcome"] for start in answer["starts"]) == ["ready"] * 4 + ["stuck"]


def test_csv_has_a_row_for_each_pod_with_bare_numbers(tmp_path):
    result = profile(tmp_path, RUN, "-o", "csv")
    by_name = {row["pod"]: row for row in rows(result)}
    assert len(by_name) == 5
    assert (by_name["cold"]["image_seconds"], by_name["ok-0"]["image_seconds"]) == ("50", "")
    assert ',600,"at-least",1,600,' in result.out


@pytest.mark.parametrize(
    "name",
    ["=1+1", "+cmd", "-2", "@SUM(A1)", "\t=1", "1e5", "007", "1-2", "mar-1", "2-sep", "true"],
)
def test_csv_guards_what_a_spreadsheet_would_convert(tmp_path, name):
    (row,) = rows(profile(tmp_path, [pod(node=name)], "-o", "csv"))
    assert row["node"] == "'" + name.replace("\t", " ")


@pytest.mark.parametrize("name", ["web-0", "3scale", "marketing-api", "market-1", 'a",=1'])
def test_csv_leaves_other_names_alone(tmp_path, name):
    (row,) = rows(profile(tmp_path, [pod(node=name)], "-o", "csv"))
    assert row["node"] == name


def test_a_trace_has_a_process_for_each_node_and_a_track_for_each_pod(tmp_path):
    events = profile(tmp_path, RUN, "-o", "trace").json["traceEvents"]
    nodes = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    tracks = {e["args"]["name"]: e for e in events if e["name"] == "thread_name"}
    assert {name: nodes[e["pid"]] for name, e in tracks.items() if "ok" not in name} == {
        "shop/cold": "n2",
        "shop/big": "no node",
    }

    def slices(name):
        own = (e for e in events if e["ph"] == "X" and e["tid"] == tracks[name]["tid"])
        return [(e["name"], e["ts"] / 1e6, e["dur"] / 1e6) for e in own if e["dur"]]

    assert slices("shop/cold") == [
        ("sandbox", 0, 1),
        ("image", 1, 50),
        ("container", 51, 1),
        ("readiness", 52, 1),
    ]
    assert slices("shop/big") == [("scheduling (at-least)", 0, 600)]
