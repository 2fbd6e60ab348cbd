"""Counting from ipamd's answer, and asking a stand-in for it."""

import json
import random
import time
from datetime import UTC, datetime
from http.client import HTTPResponse

import pytest

from tests.lab.ipamd import assigned, card, eni, pool, released
from tests.lab.stand_in import HANG_UP, SILENCE
from unstall.remedies.gate.ip_counters import aws
from unstall.remedies.gate.ip_counters.counts import FreeIps, UnreadableError
from unstall.systems.aws import ipamd

PREFIX, ONE, TWO = "10.0.1.0/28", "10.0.0.4", "10.0.0.5"


def counted(answer):
    return ipamd.pool_of(json.dumps(answer).encode(), datetime.now(UTC), cooldown=30)


@pytest.mark.parametrize("nest", [lambda c: c, lambda c: {"0": c}], ids=["flat", "by card"])
@pytest.mark.parametrize(
    ("enis", "free", "cooling"),
    [
        (list, 0, 0),
        (lambda: [eni({}, AvailableIPv4Cidrs={}, IsTrunk=True)], 0, 0),
        (lambda: [eni({ONE: []}), eni({TWO: []})], 2, 0),
        (lambda: [eni({ONE: [assigned()], TWO: [assigned(scrubbed=False)]})], 0, 0),
        (lambda: [eni({ONE: [released(5)], TWO: [released(31)]})], 1, 1),
        (lambda: [eni({PREFIX: [assigned(), released(5), released(99)]})], 14, 1),
        (lambda: [eni({ONE: []}, IsExcludedForPodIPs=True), eni({TWO: []})], 1, 0),
        (lambda: [eni({"2001:db8::/80": [assigned()], ONE: []})], 2**48 - 1, 0),
        # Prefix delegation was switched on, switched on and used, and switched off.
        (lambda: [eni({ONE: [assigned()], PREFIX: []})], 16, 0),
        (lambda: [eni({ONE: [assigned(600)], PREFIX: [assigned(5)]})], 15, 0),
        (lambda: [eni({ONE: [assigned(5)], PREFIX: [assigned(600)]})], 0, 0),
    ],
)
def test_free_addresses_are_those_that_ipamd_would_give(nest, enis, free, cooling):
    assert counted(nest(card(*enis()))) == (free, cooling)


def test_every_card_counts():
    assert counted({"0": card(eni({ONE: [assigned()]})), "1": card(eni({TWO: []}))}).free == 1


def test_release_1_9_names_the_addresses_otherwise():
    text = json.dumps(card(eni({PREFIX: [assigned()]}))).replace("IPAddresses", "IPv4Addresses")
    assert counted(json.loads(text)).free == 15


@pytest.mark.parametrize(
    "answer",
    [
        {},
        [],
        None,
        {"AvailableCommands": ["/v1/enis"]},
        {"AssignedIPs": 0, "ENIs": {"eni-0": {"IPv4Addresses": {}}}},  # before 1.9
        card(eni({ONE: [assigned() | {"UnassignedTime": 5}]})),
        card(eni({})) | {"ENIs": {"e": {"AvailableIPv4Cidrs": {"x": {"IsPrefix": False}}}}},
    ],
)
def test_an_unfamiliar_answer_is_no_count(answer):
    with pytest.raises(ValueError, match=r"\w"):
        counted(answer)


def test_a_damaged_answer_is_counted_or_refused():
    rng, whole = random.Random(6), json.dumps(pool(free=2, busy=1, cooling=1)).encode()
    refused = 0
    for _ in range(1000):
        at = rng.randrange(len(whole))
        damaged = whole[:at] + rng.randbytes(rng.randrange(2)) + whole[at + rng.randrange(1, 9) :]
        try:
            assert ipamd.pool_of(damaged, datetime.now(UTC), 30).free >= 0
        except ValueError:
            refused += 1
    assert 0 < refused < 1000


def test_it_asks_directly_and_allows_for_cooling(source, monkeypatch):
    monkeypatch.setenv("http_proxy", source.url)  # through which the path would be a whole URL
    source.offer(busy=2, cooling=1)
    assert aws.count(source.url, 30) == FreeIps(0, grace=30)
    assert source.paths == ["/v1/enis"]


def _trickle():
    for _ in range(100):
        time.sleep(0.05)
        yield b" "


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (HANG_UP, "no whole answer"),
        (SILENCE, "no whole answer"),
        ((200, _trickle()), "no whole answer"),
        ((302, b"", {"Location": "/elsewhere"}), "status 302"),
        ((200, b"<html>"), "unfamiliar"),
        ((200, b" " * (aws.MOST_BYTES + 9)), "over 4 MiB"),
    ],
    ids=["hang-up", "silence", "trickle", "redirect", "html", "huge"],
)
def test_a_bad_reply_is_unreadable(source, monkeypatch, reply, words):
    if reply != HANG_UP and "whole" in words:
        monkeypatch.setattr(aws, "PATIENCE", 0.2)
    source.reply = reply
    with pytest.raises(UnreadableError, match=words):
        aws.count(source.url, 30)
    assert source.paths in ([], ["/v1/enis"])


def test_the_reset_that_follows_our_own_cut_is_not_blamed_on_ipamd(source, monkeypatch):
    """Linux resets a connection that gets a byte after its shutdown, so read only after one."""
    read = HTTPResponse.read

    def late_read(response, most):
        time.sleep(0.5)
        return read(response, most)

    monkeypatch.setattr(HTTPResponse, "read", late_read)
    monkeypatch.setattr(aws, "PATIENCE", 0.2)
    source.reply = 200, _trickle()
    with pytest.raises(UnreadableError, match="no whole answer in time"):
        aws.count(source.url, 30)
