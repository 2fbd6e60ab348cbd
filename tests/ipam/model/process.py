"""An agent or controller as a process: it can stall or die at any request, and requests can fail."""

import threading
from functools import partial

from unstall.kube.errors import ApiError, BrokenConnectionError, ConflictError, NoAnswerError

_WRITES = ("create", "patch", "delete")


class Killed(BaseException):
    """Unwinds a process. No product code may catch it."""


class Wire:
    """Stands for `Objects`."""

    def __init__(self, process):
        for verb in ("get", "list", *_WRITES):
            setattr(self, verb, partial(process.request, verb))


class Process:
    """A subclass has `work`, which takes one turn."""

    def __init__(self, world, name):
        self.world, self.name, self.objects = world, name, Wire(self)
        self.is_alive, self.is_cut_off = True, False
        self.next_request = None  # of a stalled turn: its verb, kind and arguments
        self._turn = None

    @property
    def is_stalled(self):
        return self._turn is not None

    def step(self, *, stalling=False):
        """Goes on with its turn or starts one. A `stalling` turn stops around each request."""
        if not self._turn and stalling:
            self._turn = _Turn(self.work)
        try:
            if not self._turn:
                return self.work()
            turn, turn.is_stalling = self._turn, stalling
            try:
                turn.resume()
            finally:
                self._turn = None if turn.is_over else turn
        except Killed:
            self.kill()

    def kill(self):
        self.is_alive = False
        if self._turn:
            self.step()

    def request(self, verb, kind, *args, **options):
        world = self.world
        self.next_request = verb, kind, args
        self._stall()
        self.next_request = None
        world.requests += 1
        if self.is_cut_off or world.outage:
            raise world.outage or BrokenConnectionError("no route to the API server")
        send = partial(getattr(world.store, verb), kind, *args, **options)
        what = f"{self.name}: {verb} {kind.plural}"
        fault = world.fault("killed", "refused", "unheard", "unheard", "late", "late")
        if fault == "killed":
            world.note(f"{what}: killed first")
            raise Killed
        if fault == "refused" or (fault and verb not in _WRITES):
            world.note(f"{what}: refused")
            raise ApiError(world.rng.choice([429, 500, 503]), b"not now")
        if fault:
            self._time_out(what, send, is_late=fault == "late")
        try:
            return send()
        finally:
            self._stall()

    def _time_out(self, what, send, *, is_late):
        def commit():
            before = self.world.checker.grants
            try:
                send()
            except ConflictError:
                return
            if self.world.checker.grants.keys() - before.keys():
                self.world.reach(f"a claim times out, and commits {'later' if is_late else 'now'}")

        self.world.note(f"{what}: times out{', still on its way' if is_late else ''}")
        self.world.in_flight.append(commit) if is_late else commit()
        raise NoAnswerError("no answer")

    def _stall(self):
        if self._turn and self._turn.is_stalling and self.is_alive:
            self._turn.stall()
        if not self.is_alive:
            raise Killed


class _Turn:
    """A thread that runs only while its caller waits, so that the seed alone sets the order."""

    def __init__(self, work):
        self.is_over, self.is_stalling, self._error = False, True, None
        self._go, self._stopped = threading.Semaphore(0), threading.Semaphore(0)
        threading.Thread(target=self._run, args=[work], daemon=True).start()

    def resume(self):
        self._go.release()
        self._stopped.acquire()
        if self._error:
            raise self._error

    def stall(self):
        self._stopped.release()
        self._go.acquire()

    def _run(self, work):
        self._go.acquire()
        try:
            work()
        except BaseException as error:
            self._error = error
        self.is_over = True
        self._stopped.release()
