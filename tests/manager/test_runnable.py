import json
import logging
import threading

import pytest
import urllib3
from prometheus_client import CollectorRegistry

from tests.lab import wait_for
from unstall.manager import healthz, logs
from unstall.manager.reconcile import ReconcileLoop, run_workers
from unstall.manager.runnable import RunnableManager
from unstall.model.errors import UsageError


class Scripted:
    """Raises each of its errors, and then works."""

    def __init__(self, *errors):
        self.errors, self.runs, self.stopped = list(errors), 0, False

    def run(self, stop):
        self.runs += 1
        if self.errors:
            raise self.errors.pop(0)
        self.stopped = stop.wait()

    def readiness_error(self):
        return ""


def test_a_failing_part_is_restarted_and_stops_no_other():
    steady, shaky = Scripted(), Scripted(KeyError("x"), UsageError("no disk"))
    registry, seen = CollectorRegistry(), set()
    supervisor = RunnableManager({"steady": steady, "shaky": shaky}, registry)

    def recovered():
        problems = supervisor.readiness_errors()
        seen.add((problems["steady"], problems["shaky"]))
        return shaky.runs == 3 and not problems["shaky"]

    supervisor.run(recovered)
    assert ("", "no disk") in seen
    assert (steady.runs, steady.stopped, shaky.stopped) == (1, True, True)
    assert registry.get_sample_value("unstall_part_failures_total", {"part": "shaky"}) == 2


def test_with_every_part_down_the_error_ends_the_process():
    supervisor = RunnableManager(
        {"only": Scripted(*[UsageError("no disk")] * 99)}, CollectorRegistry()
    )
    with pytest.raises(UsageError, match="no disk"):
        supervisor.run(lambda: False)


def test_a_loop_outlives_a_bug_hears_a_wake_during_its_turn_and_finishes():
    turns, finished = [], threading.Event()

    def turn():
        turns.append(loop.last_error)
        if len(turns) == 1:
            raise KeyError("x")
        if len(turns) == 2:
            loop.wake()

    loop = ReconcileLoop("it", turn, on_stop=finished.set)
    with run_workers(loop):
        wait_for(lambda: len(turns) == 3, "three turns")
    assert turns == ["", "internal error (KeyError('x'))", ""]
    assert finished.wait(60)


def test_only_readiness_fails_with_a_part_and_a_taken_port_is_named():
    problems, registry = {"a": "", "b": "no disk"}, CollectorRegistry()
    with healthz.serve(("127.0.0.1", 0), registry, lambda: problems) as port:
        paths = ("healthz", "readyz?verbose", "metrics", "other")
        answers = [urllib3.request("GET", f"http://127.0.0.1:{port}/{path}") for path in paths]
        with (
            pytest.raises(UsageError, match=f"127.0.0.1:{port}: address already in use"),
            healthz.serve(("127.0.0.1", port), registry, dict),
        ):
            pass
    assert [each.status for each in answers] == [200, 503, 200, 404]
    assert answers[1].data == b"a: ok\nb: no disk\n"


def test_a_log_line_is_one_line_of_inert_json(capsys):
    with logs.to_stderr("info"):
        logging.getLogger("unstall.it").debug("hidden")
        logging.getLogger("unstall.it").warning("seen", extra={"pod": "a\n\x1b[2J\x9b"})
    [line] = capsys.readouterr().err.splitlines()
    said = json.loads(line)
    assert line.isprintable()
    assert said.pop("time").endswith("Z")
    assert said == {"level": "warning", "message": "seen", "pod": "a\n\x1b[2J\x9b"}
