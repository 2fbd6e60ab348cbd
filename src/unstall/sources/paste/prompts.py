"""Reads kubectl commands, which say what the output below them is about."""

import re
from itertools import takewhile

from unstall.model.meta import Ref
from unstall.model.node import ContainerLog
from unstall.sources.parse.markup import FENCE, ends_in_prompt
from unstall.sources.paste import names
from unstall.sources.paste.names import words
from unstall.sources.paste.paste import Paste

_PROGRAM = r"(?:[\w.]{0,10}kubectl(?:\.exe|\.sh)?|oc|k|kc|kube)"
_COMMAND = rf"(?<![\w.-]){_PROGRAM} ++(?=-|get |describe |events\b|logs )"
_VALUED_FLAGS = words(
    "-n --namespace -o --output -l --selector -c --context --kubeconfig --field-selector --for "
    "--sort-by"
)
_LONGEST_LOG, _KEPT_LINES = 200, 20
_NOT_A_LOG = ("Error from server", "error:", "Defaulted container", "unable to retrieve")
_NOT_NAMES = words(
    "shows show showed gives says returns prints reports reveals output outputs result results "
    "events details command is and name podname pod-name xxx"
)


def opens(paste: Paste, index: int) -> bool:
    """Whether this line has a kubectl command, typed or quoted."""
    return re.search(_COMMAND, paste.line(index)[:200]) is not None


def read(paste: Paste) -> None:
    """Consume the command, and make what it names the subject of the output below."""
    line = paste.take()
    found = re.search(_COMMAND, line)
    assert found is not None
    before = line[: found.start()]
    command, _, after = line[found.end() :].partition("`")
    command, _, pipeline = command.partition("|")
    operands, flags = _arguments(command)
    typed = not after and ends_in_prompt(before)
    paste.subject = _subject(operands, flags)
    narrowed = flags.keys() & {"-l", "--selector", "--field-selector"}
    paste.filtered = bool(pipeline or narrowed or len(operands) > 2 or paste.subject.name)
    paste.table, paste.columns = None, ()
    if log := _log(paste, operands, flags):
        paste.others.append(log)
    if not typed or len(operands) > 3:
        paste.note(line)  # a sentence that quotes a command


def _log(paste: Paste, operands: list[str], flags: dict[str, str]) -> ContainerLog | None:
    """Return the output of `kubectl logs`, without consuming it, since it may quote an error."""
    pod = operands[1].removeprefix("pod/") if len(operands) > 1 and operands[0] == "logs" else ""
    shown = takewhile(
        lambda at: paste.line(at) not in ("", FENCE) and not opens(paste, at),
        range(paste.at, paste.at + _LONGEST_LOG),
    )
    output = tuple(paste.line(at).strip() for at in shown)
    if not re.fullmatch(names.NAME, pod) or not output or output[0].startswith(_NOT_A_LOG):
        return None
    namespace = flags.get("-n") or flags.get("--namespace", "")
    return ContainerLog(namespace, pod, flags.get("-c", ""), output[-_KEPT_LINES:])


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


def _subject(operands: list[str], flags: dict[str, str]) -> Ref:
    verb, *targets = operands or [""]
    namespace = flags.get("-n") or flags.get("--namespace", "")
    if verb not in ("get", "describe", "events") or not re.fullmatch(names.NAMESPACE, namespace):
        namespace = ""
    word, _, name = flags.get("--for", "/".join(targets)).partition("/")
    kind = names.kind_of(word)
    if word and not kind and verb == "describe":
        kind = word.partition(".")[0].capitalize()
    # More than one name, a sentence going on, or a stand-in such as <pod>, names nothing.
    if name in _NOT_NAMES or not re.fullmatch(names.NAME, name):
        name = ""
    whole = (flags.get("-o") or flags.get("--output")) in ("json", "yaml")
    one = verb in ("describe", "events") or (verb == "get" and (whole or bool(name)))
    if not one or kind in ("", "Event"):
        return Ref(namespace=namespace)
    return names.ref_of(kind, namespace, name)
