"""Reads kubectl commands, which say what the output below them is about."""

import re
from collections.abc import Iterator

from unstall.model import kinds
from unstall.model.logs import ContainerLog
from unstall.model.meta import Ref
from unstall.sources.parse.markup import ends_in_prompt, typed_command
from unstall.sources.paste import names
from unstall.sources.paste.names import words
from unstall.sources.paste.paste import Paste

_PROGRAM = r"(?:[\w.]{0,10}kubectl(?:\.exe|\.sh)?|oc|k|kc|kube)"
_COMMAND = rf"(?<![\w.-]){_PROGRAM} ++(?=-|get |describe |events\b|logs? )"
_VALUED_FLAGS = words(
    "-n --namespace -o --output -l --selector -c --context --kubeconfig --field-selector --for "
    "--sort-by --container --tail --since --since-time --limit-bytes --max-log-requests "
    "--pod-running-timeout --cluster --user --as --request-timeout"
)
_TOOL = rf"\s*+(?:sudo )?((?:{_PROGRAM}|helm|docker|crictl|journalctl|systemctl|stern) ++[a-z-].*)"
# A root's or a container's prompt. A heading or a comment mostly starts with a capital.
_OTHER_PROMPT = r"(?:\$>|(?:[\w.-]++:)?[/~]\S*? ?[$#](?!\S)|#(?= [a-z]{2,12}+(?: [-/]|$))) ?(.*)"
_NOT_NAMES = words(
    "shows show showed gives says returns prints reports reveals output outputs result results "
    "events details command is and name podname pod-name xxx for of on from to the"
)


def opens(paste: Paste, index: int) -> bool:
    """Whether this line has a kubectl command, typed or quoted."""
    return has_command(paste.line(index))


def has_command(line: str) -> bool:
    """Whether a kubectl command starts early in a line."""
    return re.search(_COMMAND, line[:200]) is not None


def read(paste: Paste) -> None:
    """Consume the command, and make what it names the subject of the output below."""
    line = paste.take()
    found = re.search(_COMMAND, line)
    assert found is not None
    before = line[: found.start()]
    command, _, after = line[found.end() :].partition("`")
    command, _, pipeline = command.partition("|")
    operands, flags = _arguments(command)
    is_typed = not after and ends_in_prompt(before)
    paste.subject = _subject(operands, flags)
    named = list(_objects_named(operands, paste.subject.namespace))
    only = named[0].kind if len({ref.kind for ref in named}) == 1 else ""
    paste.listed_kind, paste.described_kind = (only, "") if "get" in operands[:1] else ("", only)
    narrowed = flags.keys() & {"-l", "--selector", "--field-selector"}
    paste.filtered = bool(pipeline or narrowed or len(operands) > 2 or paste.subject.name)
    if is_typed:
        paste.asked.update(ref for ref in named if ref.name or not paste.filtered)
    paste.table, paste.columns = None, ()
    if not is_typed or (len(operands) > 3 and not all(ref.name for ref in named or [Ref()])):
        paste.note(line)  # a sentence that quotes a command


def typed(line: str) -> str | None:
    """Return the command of any program on this line, if it was typed at a shell."""
    tool = re.match(_TOOL, line[:1000])
    is_bare = tool and not re.search(r"[.:]$| (?:is|was|and|the|to|shows|says|failed) ", tool[1])
    found = (tool if is_bare else None) or re.match(_OTHER_PROMPT, line[:1000])
    return found[1] if found else typed_command(line)


def log_asked_for(line: str) -> ContainerLog | None:
    """Return the log that `kubectl logs` on this line names, still without lines."""
    found = re.search(_COMMAND, line[:200])
    command = re.split(r"[`|;&#]| \d?>", line[found.end() :])[0] if found else ""
    operands, flags = _arguments(command)
    if operands[:1] not in (["logs"], ["log"]):
        return None
    target, container, *_ = (*operands[1:], "", "")
    word, _, name = target.rpartition("/")
    kind = names.kind_of(word) if word else "Pod"
    namespace = _named(flags.get("-n") or flags.get("--namespace", ""))
    name = _named(name)
    container = container if name and len(operands) == 3 else ""
    return ContainerLog(
        namespace,
        name if kind == "Pod" else "",
        _named(flags.get("-c") or flags.get("--container") or container),
        (),
        previous=re.search(r"\s(?:-f?pf?|--previous)(?:=true)?(?!\S)", command) is not None,
        workload=Ref(kind, namespace, name) if name and kind != "Pod" else None,
        selector=flags.get("-l") or flags.get("--selector", ""),
    )


def _named(word: str) -> str:
    """Return a name, or "" for a sentence going on or a stand-in such as <pod>."""
    word = word.rstrip(".")
    return word if word not in _NOT_NAMES and re.fullmatch(names.NAME, word) else ""


def _arguments(command: str) -> tuple[list[str], dict[str, str]]:
    operands, flags = [], {}
    tokens = iter(token.strip("'\":,") for token in command.split())
    for token in tokens:
        flag, equals, value = token.partition("=")
        if flag in _VALUED_FLAGS:
            flags[flag] = value if equals else next(tokens, "")
        elif token[:2] in _VALUED_FLAGS:
            flags[token[:2]] = token[2:]
        elif not token.startswith("-"):
            operands.append(token)
    return operands, flags


def _objects_named(operands: list[str], namespace: str) -> Iterator[Ref]:
    """Yield what `get` or `describe` asks for. A whole kind has no name."""
    verb, first, *rest = *operands, "", ""
    if "/" in first:
        pairs = [each.partition("/")[::2] for each in (first, *rest) if each]
    else:
        asked = re.sub(r"\ball\b", "pods,services", first).split(",")
        pairs = [(word, name) for word in asked for name in rest[:-2] or [""]]
    for word, name in pairs if verb in ("get", "describe") else ():
        found = kinds.find(word)
        yield names.ref_of(found.name if found else word, namespace, _named(name))


def _subject(operands: list[str], flags: dict[str, str]) -> Ref:
    verb, *targets = operands or [""]
    namespace = flags.get("-n") or flags.get("--namespace", "")
    if verb not in ("get", "describe", "events") or not re.fullmatch(names.NAMESPACE, namespace):
        namespace = ""
    word, _, name = flags.get("--for", "/".join(targets)).partition("/")
    kind = names.kind_of(word)
    if word and not kind and verb == "describe":
        kind = word.partition(".")[0].capitalize()
    name = _named(name)  # more than one names nothing
    whole = (flags.get("-o") or flags.get("--output")) in ("json", "yaml")
    one = verb in ("describe", "events") or (verb == "get" and (whole or bool(name)))
    if not one or kind in ("", "Event"):
        return Ref(namespace=namespace)
    return names.ref_of(kind, namespace, name)
