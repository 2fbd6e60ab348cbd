"""Drops what `kubectl rollout status` printed while it waited for a rollout that then succeeded."""

import re
from collections.abc import Sequence

_WORKLOAD = r'(?P<workload>(?:deployment|daemon set) "[^"]{1,253}+")'
# The lines about a StatefulSet, or about a spec that is yet to be observed, name no workload.
_WAITING = (
    rf"[Ww]aiting for (?:{_WORKLOAD}|deployment|daemon set|statefulset|partitioned|rollout"
    r"|\d++ pods).{0,300}?\.\.\."
)
_DONE = rf"(?:{_WORKLOAD} )?successfully rolled out|roll out complete|rolling update complete"


def without_finished_waits(lines: Sequence[str]) -> list[str]:
    """Another workload's success does not end a wait, and other output may lie between the two."""
    kept = list(lines)
    done: set[str | None] = set()

    def unless_done(wait: re.Match[str]) -> str:
        return "" if wait["workload"] in done else wait[0]

    for index in reversed(range(len(kept))):
        line = kept[index]
        if "roll" in line:
            for found in re.finditer(_DONE, line):
                done.update((found["workload"], None))
        if done and "aiting for " in line:
            kept[index] = re.sub(_WAITING, unless_done, line)
    return kept
