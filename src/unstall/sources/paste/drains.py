"""Reads the output of `kubectl drain`, for the evictions that a disruption budget still refuses."""

import re

from unstall.model.meta import Ref
from unstall.sources.paste.names import NAME, NAMESPACE
from unstall.sources.paste.paste import Paste

_LINE = (
    rf"\s*+(?:node/(?P<node>{NAME}) (?:already )?(?P<done>cordoned|drained|uncordoned)"
    rf"|pod/(?P<evicted>{NAME}) (?:evicted|deleted)"
    rf'|evicting pod (?:(?P<home>{NAMESPACE})/{NAME}|"{NAME}")'
    rf'|error when evicting pods?[/ ]"(?P<pod>{NAME})"(?: -n "(?P<namespace>{NAMESPACE})")?'
    r" \(will retry after \w++\): Cannot evict pod as it would violate the pod's .*"
    r"|(?:Warning|WARNING): ignoring DaemonSet-managed Pods: .*)"
)


def opens(paste: Paste, index: int) -> bool:
    """Whether this is a line of a drain's progress."""
    return re.fullmatch(_LINE, paste.line(index)) is not None


def read(paste: Paste) -> None:
    """Consume the lines of one drain."""
    node = home = ""
    refused = paste.refused_evictions
    while found := re.fullmatch(_LINE, paste.line(paste.at)):
        paste.at += 1
        node, home = found["node"] or node, found["home"] or home
        if found["pod"]:
            refused.setdefault(
                found["pod"], (Ref("Pod", found["namespace"] or home, found["pod"]), node)
            )
        elif found["evicted"]:
            refused.pop(found["evicted"], None)
        elif found["done"] == "drained":
            refused.clear()
