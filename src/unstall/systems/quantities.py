"""Kubernetes resource quantities, such as "500m" and "2Gi"."""

import re

from unstall.model.meta import Quantity

_QUANTITY = re.compile(r"([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,2})?)([a-zA-Z]{0,2})")
_SCALES = {
    "": 1.0,
    "n": 1e-9,
    "u": 1e-6,
    "m": 1e-3,
    **{prefix: 1000.0**power for power, prefix in enumerate("kMGTPE", 1)},
    **{f"{prefix}i": 1024.0**power for power, prefix in enumerate("KMGTPE", 1)},
}
_LONGEST = 40


def parse(quantity: Quantity | None) -> float | None:
    """Return the amount in cores, bytes or units, or None if it is absent or invalid."""
    text = str(quantity).strip()
    found = _QUANTITY.fullmatch(text) if len(text) <= _LONGEST else None
    if found is None or found[2] not in _SCALES:
        return None
    return float(found[1]) * _SCALES[found[2]]
