"""What we know of each cause, held as data in `data/`: its wordings, summary and remedy."""

from unstall.analysis.catalog.advice import advise, fill, remedy_in
from unstall.analysis.catalog.distributions import distribution_of
from unstall.analysis.catalog.entries import Cause, Risk, causes, has_trait, risks
from unstall.analysis.catalog.facts import facts_in
from unstall.analysis.catalog.matcher import Frame, SignatureMatch, frame_of, match

__all__ = [
    "Cause",
    "Frame",
    "Risk",
    "SignatureMatch",
    "advise",
    "causes",
    "distribution_of",
    "facts_in",
    "fill",
    "frame_of",
    "has_trait",
    "match",
    "remedy_in",
    "risks",
]
