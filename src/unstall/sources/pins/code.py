"""Cuts a script or a configuration file down to the parts that can ask for a version."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_MAX_LINE_CHARS = 4096

_COMMENT = re.compile(r"(?:^|\s)(?:#|//)|^\s*(?:@#|/\*|\*\s|<!--)")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"?|'[^']*+'""")
_COMMAND = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"?|'[^']*+'|>&|[^;&|]|\|(?!\|)|&(?!&))++""")
_SAYS = r"echo|printf|print|die|fail|fatal|abort|throw|warn|warning|error|info|log(?:_\w+)?"
_LEAD = r"""[\s"'({@!-]*+(?:(?:run:|RUN|if|elif|while|until|then|else|do|!)\s++)*+"""
_MESSAGE = re.compile(rf"{_LEAD}(?:\$\()?(?:{_SAYS})[\s(](?!\s*[:?]?=)")
_TO_A_FILE = re.compile(r">(?!\s*(?:&|/dev/))|\|")
_GUARD = re.compile(
    rf"{_LEAD}(?:\[\[?\s(?!.*,)|(?:test|case|ifn?eq|assert|sed|if:|when:)\s)"
    r"|.*?(?:\s(?:[=!]=|=~)\s|\brmi\s|\bimage rm\s)"
)
_SEARCH = re.compile(r"\b[ef]?grep\s.*")
_IMAGE_FIELD = re.compile(r"[\s-]*+image:")
_CASE_PATTERN = re.compile(r"""^\s*[^\s()=]++(?:\s*\|\s*[^\s()|]++|\s+[^\s()]++(?<=\|))*+\)""")
_SHOWN_DOCUMENT = re.compile(r"""\bcat\s+(?:1?>&2\s*)?<<-?\s*["']?(\w+)["']?\s*(?:1?>&2\s*)?$""")
_PROSE_KEY = re.compile(r"""[\s-]*["']?(?:description|summary|message|title|exclude)["']?:""")
_DOCSTRING = re.compile(r"""\s*+r?("{3}|'{3})""")
_ACTION = re.compile(r"[\s-]*+uses:\s")
_INPUTS = re.compile(r"([\s-]*+)with:\s*$")
_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_STEP_NAME = re.compile(r"[\s-]*+name:\s++[^\s$]++\s++\w")


class CodeLine(NamedTuple):
    """One command or setting, without its comment."""

    number: int
    text: str
    can_pin: bool = True  # false for a message or a comparison
    lead: str = ""  # the earlier lines of its command, or the CI action that it is an input of
    is_input: bool = False

    @property
    def command(self) -> str:
        """The whole command so far, with the lines that this one continues."""
        return self.lead + self.text


def lines(text: str) -> Iterator[CodeLine]:
    """Yield the code of a file, without comments and prose. A line of several commands is split."""
    return _link_action_inputs(_link_continuations(_commands(text)))


def _commands(text: str) -> Iterator[CodeLine]:
    closing, prose_indent, continued = "", None, False
    for number, whole in enumerate(_without_docstrings(map(_printable, text.split("\n"))), 1):
        indent = len(whole) - len(whole.lstrip())
        if closing:
            # What is printed may yet be piped into a program.
            if closing != "*/" and _IMAGE_FIELD.match(whole[:_MAX_LINE_CHARS]):
                yield CodeLine(number, _uncommented(whole[:_MAX_LINE_CHARS]))
            closing = "" if closing in whole else closing
        elif not whole.strip() or (prose_indent is not None and indent > prose_indent):
            continue
        elif continued and whole.lstrip()[0] in "\"'":
            continued = whole.endswith("\\")
        elif _PROSE_KEY.match(whole):
            prose_indent = len(whole) - len(whole.lstrip(" -"))
        elif len(whole) <= _MAX_LINE_CHARS and not _STEP_NAME.match(whole):
            prose_indent = None
            code = _uncommented(whole)
            if shown := _SHOWN_DOCUMENT.search(code):
                closing = shown[1]
            elif re.match(r"\s*/\*+(?:\s|$)", whole) and "*/" not in whole:
                closing = "*/"
            code = " " * code.startswith(("&", "|", ";")) + code  # the end of the line before
            for command in _COMMAND.findall(_CASE_PATTERN.sub("", code)):
                yield CodeLine(number, _SEARCH.sub("", command), _can_pin(command))
                message = bool(_MESSAGE.match(command))
                continued = message and command.endswith("\\")
                if message and _is_left_open(command):
                    closing = '"'


def _without_docstrings(lines: Iterable[str]) -> Iterator[str]:
    closing, may_open = "", True
    for line in lines:
        if closing:
            closing = "" if closing in line else closing
            yield ""
        elif may_open and (quotes := _DOCSTRING.match(line)):
            closing, may_open = "" if quotes[1] in line[quotes.end() :] else quotes[1], False
            yield ""
        else:
            if (code := line.strip()) and not code.startswith("#"):
                may_open = code.endswith(":") and code.startswith(("def ", "async ", "class ", ")"))
            yield line


def _link_continuations(lines: Iterable[CodeLine]) -> Iterator[CodeLine]:
    before = CodeLine(0, "")
    for line in lines:
        goes_on = before.text.rstrip().endswith("\\") and line.number == before.number + 1
        if goes_on and not line.text.lstrip().startswith("|"):
            lead = before.command.rstrip()[:-1][:_MAX_LINE_CHARS]
            before = line._replace(lead=lead, can_pin=line.can_pin and not _GUARD.match(lead))
        else:
            before = line
        yield before


def _link_action_inputs(lines: Iterable[CodeLine]) -> Iterator[CodeLine]:
    action, column = "", None
    for line in lines:
        if column is not None and (line.text[: column + 1].isspace() or not line.text.strip()):
            yield line._replace(lead=action + line.lead, is_input=True)
            continue
        if _ACTION.match(line.text):
            action = line.text
        elif line.text.lstrip().startswith("- "):
            action = ""
        inputs = _INPUTS.match(line.text)
        column = len(inputs[1]) if inputs else None
        yield line


def _printable(line: str) -> str:
    """Replace colours and control characters with spaces. They are never part of a version."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else " " for c in _COLOUR.sub(" ", line)).rstrip()


def _uncommented(line: str) -> str:
    if not _COMMENT.search(line):
        return line
    comment = _COMMENT.search(_blank_quotes(line))
    return line[: comment.start()] if comment else line


def _blank_quotes(line: str) -> str:
    return _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), line)


def _is_left_open(command: str) -> bool:
    quoted = _QUOTED.findall(command)
    return bool(quoted) and (quoted[-1] == '"' or quoted[-1][-1] != quoted[-1][0])


def _can_pin(command: str) -> bool:
    if _GUARD.match(command):
        return False
    return not _MESSAGE.match(command) or bool(_TO_A_FILE.search(_blank_quotes(command)))
