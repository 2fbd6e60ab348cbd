"""What we know of each cause, held as data in `data/`: its wordings, summary and remedy."""

from unstall.analysis.catalog.advice import advise, fill, remedy_in
from unstall.analysis.catalog.distributions import distribution_of
from unstall.analysis.catalog.entries import Cause, causes
from unstall.analysis.catalog.facts import facts_in
from unstall.analysis.catalog.matcher import Frame, SignatureMatch, frame_of, match

__all__ = [
    "Cause",
    "Frame",
    "SignatureMatch",
    "advise",
    "causes",
    "distribution_of",
    "facts_in",
    "fill",
    "frame_of",
    "match",
    "remedy_in",
]
