from datetime import UTC, datetime, timedelta

from unstall.kube.errors import ApiError, BrokenConnectionError
from unstall.model.watch import Gap
from unstall.sources.watch.watcher import WatchHealth

CUT, FORBIDDEN = BrokenConnectionError("cut"), ApiError(403, b"forbidden")


def at(seconds):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def running():
    health = WatchHealth("Pod")
    health.recover(at(0))
    return health


def test_an_outage_is_one_gap_with_its_first_reason():
    health = running()
    assert health.fail(CUT, at(5)) is None
    assert health.fail(CUT, at(500)) is None
    assert health.fail(FORBIDDEN, at(501)) is None
    assert health.recover(at(502)) == Gap(at(502), at(0), "Pod", "cut")
    assert health.recover(at(503)) is None


def test_a_lasting_refusal_is_withheld_once():
    health = running()
    told = [health.fail(FORBIDDEN, at(second)) is not None for second in (1, 20, 31, 91)]
    assert told == [False, False, True, False]
