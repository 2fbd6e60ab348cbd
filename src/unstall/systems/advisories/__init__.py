"""Known bugs by version, held as YAML in `data/`.

`entries` has the format of an advisory and loads the catalogue. `components` tells which component
and version a node or an image stands for, and `upgrades` finds the oldest version without the bugs.
"""

from unstall.systems.advisories.entries import KNOWN_BUG, Advisory, PreconditionTest, load

__all__ = ["KNOWN_BUG", "Advisory", "PreconditionTest", "load"]
