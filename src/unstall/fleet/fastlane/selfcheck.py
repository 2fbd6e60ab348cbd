"""Before the first write: do we arrive at the BundleDeployments that Fleet has already written?"""

import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from unstall.fleet.fastlane.desired import Cases, DesiredDeployment, LeftToFleetError
from unstall.fleet.fastlane.match_index import MatchIndex, Pair
from unstall.fleet.fastlane.verify import counted
from unstall.fleet.upstream import render, unsupported
from unstall.fleet.upstream.releases import FleetRelease
from unstall.model.fleet import Bundle
from unstall.model.remedies import LANE_ANNOTATION

_ENOUGH, _MOST_TRIED = 20, 100


class Verdict(NamedTuple):
    tried: int
    agreed: int
    differing: DesiredDeployment | None = None
    fields: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.agreed > 0 and self.differing is None


def run(
    bundles: Iterable[Bundle], roster: MatchIndex, cases: Cases, release: FleetRelease
) -> Verdict:
    """The sample is spread over the names, and stays the same, so no retry passes by luck."""
    deployed = sorted(filter(counted, bundles), key=lambda each: zlib.crc32(each.name.encode()))
    pairs = (pair for each in deployed for pair in islice(_usable(each, roster, release), 1))
    tried = agreed = 0
    for pair in islice(pairs, _MOST_TRIED):
        tried += 1
        try:
            case = cases.drawn(pair, release)
        except LeftToFleetError:
            continue
        found = cases.deployment(case.home, pair.bundle)
        if found is None:
            continue
        theirs = render.fingerprint(found, release)
        if fields := render.differences(case.fingerprint, theirs):
            return Verdict(tried, agreed, case, tuple(fields))
        # One of our own may not have been adopted yet, and would prove nothing.
        agreed += LANE_ANNOTATION not in found["metadata"].get("annotations", {})
        if agreed == _ENOUGH:
            break
    return Verdict(tried, agreed)


def _usable(bundle: Bundle, roster: MatchIndex, release: FleetRelease) -> Iterator[Pair]:
    """By what is cached. Each cluster has an agent's Bundle, and those would use up the tries."""
    for pair in roster.pairs_of(bundle, release):
        if not any(unsupported.of_pair(bundle, roster.cluster(pair))):
            yield pair
