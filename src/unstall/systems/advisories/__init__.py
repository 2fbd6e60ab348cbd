"""Known bugs by version, held as data in `data/`."""

from unstall.systems.advisories.entries import KNOWN_BUG, Advisory, PreconditionTest, load

__all__ = ["KNOWN_BUG", "Advisory", "PreconditionTest", "load"]
