"""The catalogue of known bugs, with the user's own."""

from collections.abc import Sequence

from unstall.analysis import catalog
from unstall.systems import advisories
from unstall.systems.advisories import Advisory


def load(paths: Sequence[str] = ()) -> Sequence[Advisory]:
    """An entry in a file replaces any earlier one with its id."""
    known = {advisory.id: advisory for advisory in advisories.load()}
    for path in paths:
        from unstall.sources.advisories import read

        causes = [cause.id for cause in catalog.causes().values() if cause.stage]
        known.update((advisory.id, advisory) for advisory in read(path, causes))
    return tuple(known.values())
