"""Percentiles of times that are known only to lie in a range."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import inf

from unstall.model.profile import PERCENTILES, SLI, TOTAL, Figure, PodStart, Spread
from unstall.model.timeline import Bound, Stage
from unstall.profiles import ranges
from unstall.profiles.ranges import TimeRange

_DIGITS = 3


class _Sample:
    """Ranges of times. The percentiles of their lower and upper ends enclose the true ones."""

    def __init__(self, values: Iterable[TimeRange] = ()) -> None:
        self._least: list[float] = []
        self._most: list[float] = []
        for value in values:
            self.add(value)

    def add(self, value: TimeRange) -> None:
        self._least.append(value[0])
        self._most.append(value[1])

    def spread(self, pods: int, *, population: int) -> Spread:
        """Return percentiles over `population` starts. Those without a value took no time."""
        least, most = sorted(self._least), sorted(self._most)
        figures = []
        for percent in PERCENTILES.values():
            rank = -(-percent * population // 100)  # the nearest rank, rounded up without floats
            index = rank - 1 - (population - len(least))
            figures.append(figure_of((least[index], most[index]) if index >= 0 else (0, 0)))
        return Spread(pods, *figures)


def figure_of(value: TimeRange) -> Figure:
    """Round a range to a figure."""
    least, most = (round(float(end), _DIGITS) for end in value)
    bound = Bound.MEASURED if least == most else Bound.AT_LEAST
    return Figure(least, None if most == inf else most, bound)


def of_ranges(values: Sequence[TimeRange]) -> Spread:
    """Return the percentiles of these ranges."""
    return _Sample(values).spread(len(values), population=len(values))


def of_total(starts: Sequence[PodStart]) -> Spread:
    """Return the percentiles of the starts' whole times."""
    return of_ranges(list(map(ranges.of_total, starts)))


def of_sli(starts: Sequence[PodStart]) -> Spread | None:
    """Return the percentiles of the SLI, or None if no start has one."""
    values = list(filter(None, map(ranges.of_sli, starts)))
    return of_ranges(values) if values else None


def of_stages(starts: Sequence[PodStart]) -> dict[Stage, Spread]:
    """Return each stage's percentiles over all the starts, even if no pod was seen in it."""
    samples: dict[Stage, _Sample] = defaultdict(_Sample)
    seen: Counter[Stage] = Counter()
    for start in starts:
        seen.update({span.stage for span in start.timeline.spans})
        for stage, value in ranges.of_stages(start).items():
            samples[stage].add(value)
    return {s: samples[s].spread(seen[s], population=len(starts)) for s in ranges.POD_STAGES}


def of_all(starts: Sequence[PodStart]) -> dict[str, Spread]:
    """Return the percentiles by stage, TOTAL and SLI. What no pod counts towards is missing."""
    if not starts:
        return {}
    spreads = {stage.value: spread for stage, spread in of_stages(starts).items()}
    spreads[TOTAL] = of_total(starts)
    if sli := of_sli(starts):
        spreads[SLI] = sli
    return spreads
