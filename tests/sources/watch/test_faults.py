"""Faults that a real API server will not give on demand."""

import contextlib
import json
import threading
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.lab.stand_in import SILENCE, page, refusal, stand_in
from tests.sources.watch.follower import Follower
from unstall.kube import client, retry
from unstall.kube.config import Connection
from unstall.model.target import Target
from unstall.model.watch import Synced, WatchDenied, WatchEvent
from unstall.sources.watch import Feed, deltas


def pod(name, version, **fields):
    return {"metadata": {"name": name, "uid": name, "resourceVersion": str(version)}, **fields}


def line(type_, obj):
    return json.dumps({"type": type_, "object": obj}).encode() + b"\n"


def ends(*pieces):
    return 200, iter(pieces)


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    """Follows pods whose listings and watches get these answers in turn. Then all is quiet."""
    monkeypatch.setattr(client, "sleep", lambda _: None)
    over = threading.Event()

    def quiet(*pieces):
        yield from pieces
        over.wait()

    def start(listings, watches=(), *, present="100", headers=None, others=None, last=()):
        listings, watches, resumed = iter(listings), iter(watches), []

        def answer(path):
            query = parse_qs(urlsplit(path).query)
            if "/pods" not in path:
                return others or refusal(403)
            if query.get("limit") == ["1"]:
                return *page(version=present), headers
            if "watch" not in query:
                return next(listings)
            resumed.extend(query["resourceVersion"])
            return next(watches, None) or (200, quiet(*last))

        server = stack.enter_context(stand_in(tmp_path, answer))
        stack.callback(over.set)
        connection = Connection(kubeconfig=str(server.kubeconfig))
        seen = Follower(stack.enter_context(Feed(connection, Target(all_namespaces=True))))
        seen.resumed = resumed
        return seen

    with contextlib.ExitStack() as stack:
        yield start


def names(seen):
    return [(each.item.name, each.listed) for each in seen.of(WatchEvent)]


@pytest.mark.parametrize(
    "watches",
    [
        lambda: [ends(), refusal(410)],
        lambda: [ends(line("ERROR", {"kind": "Status", "code": 410, "message": "too old"}))],
        lambda: [ends(line("ERROR", {"kind": "Status", "code": 504, "message": "too large"}))],
        lambda: [ends(b"<html>\n")],
        lambda: [ends(b'{"type": "ADDED", "object": "\xff"}\n')],
        lambda: [ends(line("ADDED", {}))],
    ],
    ids=["410 status", "410 line", "too new", "not JSON", "not UTF-8", "no object"],
)
def test_a_watch_that_cannot_go_on_leads_to_a_listing(scripted, watches):
    first, second = (
        page(pod("a", 1), version="5"),
        page(pod("a", 1), pod("b", 7), version="9"),
    )
    seen = scripted([first, second], watches())
    seen.until(lambda: len(seen.of(Synced)) == 2)
    assert names(seen) == [("a", True), ("b", True)]
    assert len(seen.gaps()) == 1
    assert seen.resumed[-1] == "9"


def test_a_cluster_that_went_back_is_listed_again(scripted):
    listings = [page(pod("a", 400), version="500"), page(version="100")]
    seen = scripted(listings, [ends()])
    seen.until(lambda: len(seen.of(Synced)) == 2)
    assert [each.deleted for each in seen.of(WatchEvent)] == [False, True]


def test_a_watch_goes_on_from_its_bookmark_and_drops_a_cut_line(scripted):
    first = ends(line("BOOKMARK", pod("", 8)), line("ADDED", pod("a", 9))[:-9])
    replay = [
        line("ADDED", pod("a", 9)),
        line("ADDED", pod("b", 100)),
        line("ADDED", pod("c", 101)),
    ]
    seen = scripted([page(version="5")], [first], last=replay)
    seen.until(lambda: len(seen.of(WatchEvent)) == 3)
    assert seen.resumed == ["5", "8"]
    assert names(seen) == [("a", True), ("b", True), ("c", False)]


def test_changes_before_a_bad_line_in_the_same_read_are_kept(scripted):
    listings = [page(version="5"), page(pod("a", 6), version="6")]
    seen = scripted(listings, [ends(line("ADDED", pod("a", 6)) + b"?\n")])
    seen.until(lambda: len(seen.of(Synced)) == 2)
    assert [name for name, _ in names(seen)] == ["a"]


def test_nulls_blank_lines_and_unknown_types_cost_nothing(scripted):
    odd = [b"\n", line("NOVEL", {}), line("ADDED", pod("a", 6, spec={"containers": None}))]
    seen = scripted([page(version="5")], last=odd)
    assert seen.until(lambda: seen.of(WatchEvent))[0].item.name == "a"
    assert not seen.gaps()


def test_a_watch_starts_from_the_version_of_the_first_page(scripted):
    seen = scripted([page(pod("a", 1), token="next", version="5"), page(pod("b", 8), version="9")])
    assert seen.resumed == ["5"]


@pytest.mark.parametrize("date", ["Mon, 01 Jan 2001 00:00:00 GMT", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_the_servers_date_overrules_a_wrong_clock(scripted, date):
    seen = scripted([page(version="5")], headers={"Date": date}).sync()
    theirs = datetime.strptime(date, "%a, %d %b %Y %H:%M:%S GMT").replace(tzinfo=UTC)
    assert theirs < seen.of(Synced)[0].time <= seen.feed.now() < theirs + timedelta(hours=1)


def test_a_kind_that_only_ever_fails_does_not_hold_up_the_rest(scripted, monkeypatch):
    monkeypatch.setattr(retry, "LASTING", 0.3)
    seen = scripted([page(version="5")], others=refusal(500, "broken")).sync()
    assert {each.why for each in seen.of(WatchDenied)} == {"broken (HTTP 500)"}


def test_closing_does_not_wait_for_a_listing(scripted, monkeypatch):
    monkeypatch.setattr(client, "_LATER_TIMEOUT", 3600)
    seen = scripted([page(version="5")], others=SILENCE)
    seen.until(lambda: seen.of(Synced))
    seen.feed.__exit__()
    assert not seen.feed.synced


def test_a_bug_in_a_watch_reaches_the_taker(scripted, monkeypatch):
    monkeypatch.setattr(deltas, "decode_object", lambda *_: 1 / 0)
    seen = scripted([page(version="5")], last=[line("ADDED", pod("a", 6))])
    with pytest.raises(ZeroDivisionError):
        seen.until(lambda: False)
