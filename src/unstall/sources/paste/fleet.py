"""Parses Rancher Fleet's lines in a watch log."""

import re
from datetime import datetime

from unstall.model.event import WatchLogLine
from unstall.model.meta import Ref
from unstall.sources.paste.names import NAME, NAMESPACE

_LABELED = rf"clusters?\.(?:fleet|management|provisioning)\.cattle\.io/({NAME}) labeled"
# A GitRepo has its repository and commit between the name and the count.
_ROW = (
    rf"(?:(?P<namespace>{NAMESPACE})\s++)?(?P<prefix>(?:bundle|gitrepo)[a-z.]*+/)?(?P<name>{NAME})"
    r"\s++(?P<repo>\S{0,10}(?:://|@)\S++\s++(?:[0-9a-f]{7,64}\s++)?)?"
    r"(?P<ready>\d{1,9})/(?P<total>\d{1,9})(?:\s++(?P<status>[A-Z][A-Za-z]{1,30}+\(\d.*))?"
)
_STATE = r"(?<![A-Za-z])([A-Z][A-Za-z]{1,30}+)\(\d{1,9}\)(?: \[(Cluster|Bundle) ([\w./-]{1,320}+))?"


def parse_watch_line(line: str, time: datetime) -> list[WatchLogLine]:
    """Return the states that a Bundle's or GitRepo's row shows, or a cluster's labelling."""
    if found := re.fullmatch(_LABELED, line):
        return [WatchLogLine(time, Ref("Cluster", "", found[1]), "labeled", cluster=found[1])]
    row = re.fullmatch(_ROW, line)
    if not row:
        return []
    kind = "GitRepo" if row["repo"] or (row["prefix"] or "").startswith("git") else "Bundle"
    about = Ref(kind, row["namespace"] or "", row["name"])
    if not row["status"]:
        return [WatchLogLine(time, about, "Ready")] if row["ready"] == row["total"] else []
    return [
        WatchLogLine(time, about, state, cluster=name.rpartition("/")[2] if of == "Cluster" else "")
        for state, of, name in re.findall(_STATE, row["status"])
    ]
