"""Calls the real shim as a container runtime would, and has every answer judged.

A sandbox is live from the answer to its ADD until just before its DEL is sent, or its machine dies.
"""

import itertools
import threading
from dataclasses import dataclass, field

from tests.ipam.model.checker import Checker, require
from tests.lab import cni

OK, FULL, DOWN, CUT_SHORT = "ok", "range full", "agent down", "agent died mid-call"
_UNKNOWN = "unknown sandbox"
_BY_CODE = {3: _UNKNOWN, 100: FULL}
_TRY_LATER = {
    "is not running": DOWN,
    "gave no answer": CUT_SHORT,
    "grants are unconfirmed": "grants unconfirmed",
    "no address is at hand": "none at hand",
    "grants were lost": "write-back awaited",
    "no controller has asked": "no controller",
}
_serial = itertools.count()


@dataclass(eq=False)
class Sandbox:
    machine: object
    pod: dict  # its metadata
    network: object
    id: str = field(default_factory=lambda: f"sandbox-{next(_serial)}")
    addresses: tuple = ()
    result: dict | None = None
    journal: int = 0  # which of the machine's journals was told of it

    @property
    def ranges(self):
        return self.network.ranges

    @property
    def is_forgotten(self):
        """Its agent must keep its addresses from others, but cannot know whose they are."""
        return self.journal != self.machine.journal

    def __str__(self):
        return f"{self.id} of {self.pod['name']} on {self.network.name}"


class Runtime:
    def __init__(self, tally):
        self._tally, self._shim = tally, cni.shim()
        self.grants_are_lost = False
        self._checker, self._lock = Checker(), threading.Lock()
        self._checker.minds_grants = False  # a watch would show them too late to judge by

    def add(self, sandbox):
        """Returns the outcome."""
        is_repeat = bool(sandbox.addresses)
        if not is_repeat:
            sandbox.journal = sandbox.machine.journal
        outcome, result = self._call("repeated ADD" if is_repeat else "ADD", sandbox)
        if outcome == OK and not (is_repeat and sandbox.is_forgotten):
            space = sandbox.network.space
            given = tuple((space, each.partition("/")[0]) for each in cni.addresses(result))
            with self._lock:
                self._checker.given(sandbox, given)
            sandbox.result = result
        return outcome

    def check(self, sandbox):
        outcome, _ = self._call("CHECK", sandbox, prevResult=sandbox.result)
        require(outcome != _UNKNOWN or sandbox.is_forgotten, "forgotten", f"{sandbox} still runs")

    def stop(self, sandbox):
        with self._lock:
            self._checker.stopped(sandbox)
        sandbox.addresses = ()

    def delete(self, sandbox, *, late=False):
        outcome, _ = self._call("late DEL" if late else "DEL", sandbox)
        require(outcome == OK, "stuck", f"the DEL of {sandbox} failed: {outcome}")

    def _call(self, operation, sandbox, **more):
        machine, pod = sandbox.machine, sandbox.pod
        config = sandbox.network.config(machine.socket) | more
        names = {"sandbox": sandbox.id, "args": f"K8S_POD_UID={pod['uid']}"}
        outcome, result = OK, None
        machine.callers.add(sandbox)
        try:
            result = cni.call(self._shim, operation.split()[-1], config, pod["name"], **names)
        except cni.CniError as error:
            outcome = _outcome_of(error)
            if self.grants_are_lost and "is no longer granted" in str(error):
                outcome = "not yet written back"
            require(outcome, "unexpected", f"{operation} of {sandbox}: code {error.code}, {error}")
        finally:
            machine.callers.remove(sandbox)
        self._tally.call(operation, sandbox.network.name, outcome)
        return outcome, result


def _outcome_of(error):
    if error.code == 11:
        return next((name for words, name in _TRY_LATER.items() if words in str(error)), None)
    return _BY_CODE.get(error.code)
