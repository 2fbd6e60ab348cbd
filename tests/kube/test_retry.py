import pytest

from unstall.kube import retry
from unstall.kube.errors import ApiError, BrokenConnectionError, ConflictError, NoAnswerError

CUT, FORBIDDEN = BrokenConnectionError("cut"), ApiError(403, b"forbidden")


def swap(outcomes):
    """Takes one of the outcomes for each of at most three attempts."""

    def attempt():
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    return retry.on_conflict(attempt, attempts=3, failure=lambda: ConflictError("keeps changing"))


def test_the_last_attempt_may_still_succeed():
    assert swap([ConflictError(), ConflictError(), "written"]) == "written"


def test_it_gives_up_in_the_callers_words():
    outcomes = [ConflictError()] * 3 + ["written"]
    with pytest.raises(ConflictError, match="keeps changing"):
        swap(outcomes)
    assert outcomes == ["written"]


def test_a_write_that_may_have_been_made_is_not_repeated():
    outcomes = [NoAnswerError(), "written"]
    with pytest.raises(NoAnswerError):
        swap(outcomes)
    assert outcomes == ["written"]


def test_a_watchs_pauses_grow_to_a_cap_and_only_lasting_resets_them():
    backoff, pauses = retry.WatchBackoff(), []
    for second in range(2000):
        pauses.append(backoff.next_pause(CUT, second))
        backoff.opened(second)
    assert pauses[0] <= 0.1
    assert all(2.5 <= pause <= 5 for pause in pauses[6:])
    backoff.opened(2999)  # a renewal
    assert backoff.next_pause(CUT, 3000) <= 0.1


def test_an_attempt_that_is_slow_to_fail_does_not_reset_the_pauses():
    backoff = retry.WatchBackoff()
    pauses = [backoff.next_pause(NoAnswerError(), second) for second in range(0, 400, 40)]
    assert pauses[-1] >= 2.5


def test_the_server_may_ask_for_a_pause_of_up_to_a_minute():
    backoff = retry.WatchBackoff()
    for asked, taken in (("45", 45), ("86400", 60)):
        assert backoff.next_pause(ApiError(429, b"", asked), 1) == taken


@pytest.mark.parametrize("optional", [False, True])
def test_a_refusal_after_an_outage_is_believed_only_once_it_has_lasted(optional):
    backoff = retry.WatchBackoff(optional=optional)
    backoff.opened(0)
    backoff.next_pause(FORBIDDEN, 1)
    backoff.next_pause(CUT, 2)
    long = [backoff.next_pause(FORBIDDEN, second) >= 15 for second in (600, 620, 631, 660)]
    assert long == [False, False, True, True]


def test_only_an_optional_watch_believes_its_first_refusal():
    assert retry.WatchBackoff().next_pause(FORBIDDEN, 0) <= 0.1
    assert 15 <= retry.WatchBackoff(optional=True).next_pause(FORBIDDEN, 0) <= 30
