"""Finds where JSON and YAML begin and end within text."""

import re

from unstall.sources.parse import loose
from unstall.sources.paste import fragments, lines
from unstall.sources.paste.names import words
from unstall.sources.paste.paste import Paste

_JSON_KEY = r'\s*+[{\[\s]{0,20}+"[\w./:-]{1,320}+"\s*+:\s*+(?:["{\[\d-]|true|false|null)'
_JSON_LINE = r'\s*+(?:["{}\[\]]|[\d.]++,?$|(?:true|false|null),?$)'
_BRACKETS = r"[\s{}\[\],]++"
_YAML_LINE = rf"\s*+(?:- ++)?{loose.KEY}"
_YAML_KEYS = words(
    "apiVersion kind metadata spec status items conditions containerStatuses "
    "initContainerStatuses state lastState waiting terminated running lastProbeTime "
    "lastTransitionTime lastUpdateTime lastHeartbeatTime message reason type phase exitCode "
    "containerID restartCount ready started name image imageID containers initContainers "
    "resources limits requests livenessProbe readinessProbe startupProbe involvedObject count "
    "hostIP podIP qosClass startTime schedulingGates readinessGates resourceClaims allocation "
    "resourceClaimStatuses nodeSelector tolerations finishedAt startedAt creationTimestamp "
    "deletionTimestamp annotations labels template env args command"
)


def opens(paste: Paste, index: int) -> bool:
    return _opens_json(paste, index) or _opens_yaml(paste, index)


def read(paste: Paste) -> None:
    start = paste.at
    document, cut = _json(paste) if _opens_json(paste, start) else _yaml(paste)
    if not fragments.recover(paste, document, cut=cut):
        paste.note(" ".join(line.strip() for line in paste.lines[start : paste.at]))


def _opens_json(paste: Paste, index: int) -> bool:
    for ahead in range(index, index + 4):
        if not re.fullmatch(_BRACKETS, paste.line(ahead)):
            return re.match(_JSON_KEY, paste.line(ahead)) is not None
    return False


def _opens_yaml(paste: Paste, index: int) -> bool:
    first = re.fullmatch(_YAML_LINE, paste.line(index))
    if not first or first["key"] not in _YAML_KEYS:
        return False
    # One such line is as likely to be the wrapped end of an error message.
    following = paste.line(index + 1)
    deeper = lines.indent(following) > lines.indent(paste.line(index))
    second = re.fullmatch(_YAML_LINE, following)
    if second:
        return not first["value"] or not second["key"][0].isupper()
    if first["key"] == "message" and first["value"]:
        return deeper or first["value"][0] in "'\""
    return deeper and (first["key"] in ("args", "command") or lines.is_elision(following))


def _json(paste: Paste) -> tuple[object, bool]:
    builder = loose.LooseJsonParser()
    while True:
        parts = [paste.take()]
        quotes = _quotes(parts[0])
        while quotes % 2 and paste.line(paste.at) not in ("", lines.FENCE):
            if re.match(_JSON_KEY, paste.line(paste.at)):
                break
            parts.append(paste.take().strip())  # a wrapped string
            quotes += _quotes(parts[-1])
        builder.feed(" ".join(parts))
        while lines.is_elision(line := paste.line(paste.at)) or (builder.open and not line):
            builder.cut |= bool(paste.take())
        closed = not builder.open and builder.root.keys() == {""} and not builder.cut
        if closed or not re.match(_JSON_LINE, line):
            builder.flush()
            return builder.root, builder.cut or bool(builder.open)


def _quotes(line: str) -> int:
    return line.replace("\\\\", "").replace('\\"', "").count('"')


def _yaml(paste: Paste) -> tuple[object, bool]:
    taken, cut = [paste.take()], False
    margin = lines.indent(taken[0])
    while (line := paste.line(paste.at)) != lines.FENCE and line.strip() != "---":
        if lines.is_elision(line):
            cut, paste.at = True, paste.at + 1
        elif not line:
            following = paste.line(paste.at + 1)
            if lines.indent(following) <= margin and not re.match(
                r"\s*+(?:spec|status):", following
            ):
                break
            taken.append(paste.take())
        elif _is_yaml(paste, line, margin):
            taken.append(paste.take())
            margin = min(margin, lines.indent(line))
        else:
            break
    return loose.parse_yaml(taken), cut


def _is_yaml(paste: Paste, line: str, margin: int) -> bool:
    pair = re.fullmatch(_YAML_LINE, line)
    if lines.indent(line) > margin or line.lstrip().startswith("- "):
        return True
    if pair:
        return not pair["key"][0].isupper() and pair["key"] != "error"
    # A long value, wrapped by a terminal or robbed of its indentation.
    resumed = re.fullmatch(_YAML_LINE, paste.line(paste.at + 1))
    return bool(resumed and resumed["key"] in _YAML_KEYS) and not paste.opens_block(paste, paste.at)
