"""Finds secrets among a command's arguments. `assignments` has the flags with telling names."""

import re
from collections.abc import Iterator

from unstall.model.masking import values
from unstall.model.masking.spans import SecretSpan

_GAP = r"""(?:\ ++|\\*+["'](?:,\ ?|\ )(?=\\*+["']))"""  # in a shell's line, or in a list
_LOGIN = rf"(?:-[uU]{_GAP}?|--(?:proxy-)?user(?:=|{_GAP}))(?P<quote>\\*+[\"'])?[^\s:\"']{{0,128}}+:"
# Programs, and what stands before the password among their arguments.
_OPTIONS = {
    r"mysql\w{0,8}|mariadb(?:-\w{1,8})?": r"-p(?!\ )",
    r"(?:redis|valkey|keydb)-(?:cli|benchmark)": rf"-a{_GAP}",
    r"mongo\w{0,8}|sshpass|cqlsh|rabbitmqadmin|couchbase-cli|login": rf"-p{_GAP}?",
    r"sqlcmd|bcp|mosquitto_[ps]ub|ipmitool": rf"-P{_GAP}?",
    r"ldap[a-z]{3,6}": rf"-w{_GAP}?",
    r"curl|etcdctl": _LOGIN,
}
_PROGRAMS = "|".join(f"({program})" for program in _OPTIONS)
# Where the kubelet quotes the command of a probe, a hook or a container, which can be any program.
_QUOTED = (
    r'(?m)command timed out: \\*+"(.*?)(?:" timed out|$)'
    r'|command \\*+"((?:(?!command ).)*?)" timed out'
    r"|command '((?:(?!command ).)*?)' exited with"
    r'|exec: \\*+"(.*?)(?:": (?!stat )|(?<!"): no such file|$)'
    r"|(?:lifecycle hook \(|cmd=|execCommand=)\[(.*?)(?:\]\)|(?<! )\](?!\S)|$)"
)
_ARGUMENT = r"""[^\s"'\\;|&()<>,`]++"""
# Options, numbers with units, variables, paths, addresses and what holds no letter or digit.
_PLAIN = (
    r"--?[A-Za-z][a-z-]*+|-[A-Za-z]{1,5}|[\d.:]{1,21}[a-zA-Z]{0,2}|.*[$=/*].*|[A-Z]{1,8}|\W++"
    r"|[a-z][a-z0-9.-]*+:\d++|[a-z_.-]++\d?|%\{\w++\}|[\w-]++:"
)


def find(text: str, lowered: str) -> Iterator[SecretSpan]:
    """Yield the secrets in command lines. `lowered` is `text` in lower case."""
    yield from _passwords_of_known_programs(text)
    if any(hint in lowered for hint in ("timed out", "exited with", "exec: ", "hook", "cmd=")):
        yield from _odd_arguments(text)


def _passwords_of_known_programs(text: str) -> Iterator[SecretSpan]:
    options, done = list(_OPTIONS.values()), 0
    programs = re.compile(rf"(?<![\w-])(?:{_PROGRAMS})(?=[ \"'\\])")
    # Each program's arguments reach to the next program, or to the end of the line or pipe.
    for found in programs.finditer(text):
        assert found.lastindex is not None
        if found.start() < done:
            continue
        line = text[found.end() : found.end() + 2 * values.LOOK]
        line = re.split(r"\n| \|\|? | && |; ", line, maxsplit=1)[0]
        pattern = rf"""[\ "']{options[found.lastindex - 1]}(?P<opener>\\*+["'])?"""
        if option := re.search(pattern, line, re.VERBOSE):
            start = found.end() + option.end()
            opener = option["opener"] or option.groupdict().get("quote")
            if opener:
                done = values.end_of_quoted(text, start, len(text), opener)
            else:
                done = values.end_of_bare(text, start, len(text))
            value = text[start:done]
            if not values.is_harmless(value) and (
                value[0] not in "-, " or values.is_generated(value)
            ):
                yield SecretSpan(start, done)


def _odd_arguments(text: str) -> Iterator[SecretSpan]:
    """Find arguments that read as no word, number, path or host. Nothing else marks a secret."""
    for command in re.finditer(_QUOTED, text):
        start, end = command.span(command.lastindex or 0)
        for argument in list(re.compile(_ARGUMENT).finditer(text, start, end))[1:]:
            word = argument[0]
            if (
                not re.fullmatch(_PLAIN, word)
                and not word.startswith("-")
                and values.is_opaque(word)
            ):
                yield SecretSpan(*argument.span())
