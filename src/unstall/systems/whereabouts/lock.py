"""How long calls take under the one lease. Measured on two cores, with a loopback API server."""

ADD_LIMIT = 120  # seconds that an ADD waits for the lease
# An address that an overlapping pool holds costs two requests to pass over. The client sends
# five a second after a burst of ten, and the holder of the lease has ten seconds.
MOST_SKIPS = 28

# The holder lists every pool. Alone, a call took 49 ms, and 1,017 ms with 12,000 entries.
_BASE = 0.049
_PER_ENTRY = (1.017 - _BASE) / 12_000


def seconds_alone(entries: float) -> float:
    """Return how long a call takes with no other waiting, when all pools have this many entries."""
    return _BASE + _PER_ENTRY * entries


# With 300 pods waiting and 6,000 entries, 0.5 to 1.1 calls were served each second.
BEST_SLOWDOWN = 1 / 1.1 / seconds_alone(6_000)
WORST_SLOWDOWN = 1 / 0.5 / seconds_alone(6_000)
