"""What happened in a run, and how often. Any thread may count."""

import threading
import time
from collections import Counter


class Tally:
    def __init__(self):
        self.calls = Counter()  # by operation, network and outcome
        self.faults, self.logged = Counter(), Counter()
        self.operations = 0
        self.diary = []
        self._lock, self._started = threading.Lock(), time.monotonic()

    def call(self, operation, network, outcome):
        with self._lock:
            self.calls[operation, network, outcome] += 1
            self.operations += 1

    def struck(self, fault):
        with self._lock:
            self.faults[fault] += 1

    def note(self, text):
        self.diary.append(f"{self.seconds:6.1f} s {self.operations:7,}  {text}")

    @property
    def seconds(self):
        return time.monotonic() - self._started

    def outcomes(self, operation, network=None):
        found = Counter()
        for (called, on, outcome), count in self.calls.items():
            if called == operation and network in (None, on):
                found[outcome] += count
        return found

    def success(self, operation, network=None):
        found = self.outcomes(operation, network)
        return found["ok"] / (found.total() or 1)

    def __str__(self):
        lines = [f"{self.operations:,} operations in {self.seconds:.0f} s"]
        for operation in sorted({key[0] for key in self.calls}):
            lines.append(f"  {operation}: {_listed(self.outcomes(operation))}")
        lines.append("ADDs by network")
        for network in sorted({key[1] for key in self.calls if key[0] == "ADD"}):
            lines.append(f"  {network}: {_listed(self.outcomes('ADD', network))}")
        for title, counts in (("Faults", self.faults), ("Logged", self.logged)):
            lines += [title, *(f"  {n:6,} {what}" for what, n in counts.most_common())]
        return "\n".join(lines)


def _listed(counts):
    return ", ".join(f"{count:,} {what}" for what, count in counts.most_common())
