"""What the lane costs without Fleet beside it."""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

import msgspec

from bench.fleet import site
from bench.measure import Ratio
from unstall.fleet.fastlane.match_index import MatchIndex
from unstall.fleet.upstream.releases import NEWEST
from unstall.model.fleet import Bundle, Cluster

_CONTENTS = 100_000  # bytes in each Bundle, so that keeping them would take the whole allowance


def matching(_scratch: Path) -> Iterator[Ratio]:
    """Every Bundle matches the cluster, and the change adds ten more."""
    [made] = site.clusters(1)
    plain = msgspec.convert(made, Cluster)
    made["metadata"]["labels"]["app"] = "new"
    labelled = msgspec.convert(made, Cluster)

    def filled(count: int) -> MatchIndex:
        index = MatchIndex()
        for at in range(count):
            selector = {"app": "new"} if at < 10 else {"name": "edge-0"}
            bundle = site.bundle(f"b{at}", selector, {"app": f"app-{at}"})
            index.update(msgspec.convert(bundle, Bundle), gone=False, release=None)
        return index

    def milliseconds(index: MatchIndex) -> float:
        index.update(plain, gone=False, release=NEWEST)
        start = perf_counter()
        pairs = index.update(labelled, gone=False, release=NEWEST)
        took = perf_counter() - start
        assert len(pairs) == 10
        return took * 1000

    indexes = filled(30_000), filled(300)
    rounds = [[milliseconds(each) for each in indexes] for _ in range(501)]
    many, few = map(median, zip(*rounds, strict=True))
    yield Ratio("Matching a label change in 30,000 Bundles, against 300", many, few, "ms", 1.25)


def memory(scratch: Path) -> Iterator[Ratio]:
    bundles = [site.bundle(f"b{at}", {"app": f"a{at}"}, padding=_CONTENTS) for at in range(3000)]
    with (
        site.stocked(scratch, None, site.clusters(50), bundles) as lab,
        site.lane(lab, until="following Fleet") as lane,
    ):
        status = Path(f"/proc/{lane.process.pid}/status").read_text()
    [peak] = re.findall(r"VmHWM:\s+(\d+)", status)
    what = "The lane's peak with 3,000 Bundles of 100 kB, against 300 MB"
    yield Ratio(what, int(peak) / 1024, 300, "MB", 1)
