"""Takes off what Markdown, HTML and terminals put around a paste."""

import re
from collections.abc import Iterator

from unstall.sources.paste import reflow

# Stands for the edge of a code block. Cleaning removes this character from the text itself.
FENCE = "\0"

_LOOK_ALIKES = {
    **dict.fromkeys(map(ord, "\u00a0\u2002\u2003\u2007\u2009\u202f\u3000"), " "),
    **dict.fromkeys(map(ord, "\u201c\u201d\u201e"), '"'),
    **dict.fromkeys(map(ord, "\u2018\u2019"), "'"),
    **dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\r\0")),
}
_ENTITIES = {"quot": '"', "#34": '"', "#39": "'", "#x27": "'", "apos": "'", "nbsp": " "}
_ENTITIES |= {"lt": "<", "gt": ">", "amp": "&"}
_TAG = r"</?(?:details|summary|pre|code|p|b|i|strong|em|div|span|blockquote|br)\b[^<>]{0,200}>"
_BLOCK_ENDS = ("</pre>", "</code>", "</details>", "</summary>", "</p>", "<br>", "<br/>", "<br />")
_SIDES = "│┃║"
_FRAME = "┌┐└┘├┤╭╮╰╯╔╗╚╝"


def clean(text: str) -> list[str]:
    """Plain lines that keep their indentation. Markup within a message is part of it, and stays."""
    text = re.sub(r"\x1b\[[0-9;?]{0,32}[A-Za-z]", "", text)
    if not text.isascii() or "\r" in text or FENCE in text:
        text = text.translate(_LOOK_ALIKES).encode(errors="replace").decode()
    text = re.sub(r"&(#?\w{2,4});", lambda found: _ENTITIES.get(found[1], found[0]), text)
    bare = [piece for line in text.split("\n") for piece in _unfenced(line.rstrip())]
    return [
        _unemphasised(piece) for line in _without_pipes(bare) for piece in reflow.separate(line)
    ]


def _unfenced(line: str) -> Iterator[str]:
    if line.lstrip()[:1] == ">":
        line = re.sub(r"^(?:\s*+>)++ ?", "", line)
    body = line.lstrip()
    if not body:
        yield ""
    elif body[0] in _FRAME or re.fullmatch(r"(?:```++|~~~++) ?[\w+-]{0,20}|\{code.{0,20}\}", body):
        yield FENCE
    elif body.startswith("```") or body.endswith("```"):
        yield from [FENCE] * body.startswith("```")
        yield _untagged(line.strip("`") if line[0] == "`" else line.replace("```", ""))
        yield from [FENCE] * body.endswith("```")
    else:
        yield _untagged(_unboxed(line))


def _unboxed(line: str) -> str:
    if line.isascii():
        return line
    if line.lstrip()[0] in _SIDES:
        line = line.lstrip()[1:].removeprefix(" ")
    # Two borders in a row are where one line of the box ended and the next began.
    line = re.sub(f" ?[{_SIDES}] ?[{_SIDES}] ?", " ", line.rstrip(_SIDES + " "))
    return re.sub(f"[{_SIDES}]", "\t", line)


def _untagged(line: str) -> str:
    if "<" not in line:
        return line
    if re.match(rf"\s*+{_TAG}", line):
        return re.sub(_TAG, "", line).rstrip()
    end = len(line)
    while line.endswith(_BLOCK_ENDS, 0, end):
        end = line.rindex("<", 0, end)
    return line[:end].rstrip()


def _without_pipes(lines: list[str]) -> Iterator[str]:
    """Turns the rows of Markdown tables into tab-separated ones."""
    in_table = False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        body = line.strip()
        in_table = "|" in body and (in_table or _is_rule(following) or body[0] == body[-1] == "|")
        if not in_table:
            yield line
        elif not _is_rule(body):
            cells = re.split(r"(?<!\\)\|", body.strip("|"))
            yield "\t".join(_unemphasised(cell.strip()).replace("\\|", "|") for cell in cells)


def _is_rule(line: str) -> bool:
    return "|" in line and "-" in line and not line.strip("|-: \t")


def _unemphasised(line: str) -> str:
    if "`" not in line and "**" not in line:
        return line
    for mark in ("**", "`"):
        if re.match(r"\s*+(?:[-*] )?" + re.escape(mark), line):
            line = line.replace(mark, "", 2)
        elif line.endswith(mark) and line.count(mark) % 2:
            line = line.removesuffix(mark)
    return line.rstrip()


def indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs())


def without_bullet(line: str) -> str:
    return re.sub(r"^(?:[-*+•]|\d\d?[.)]) ++", "", line.strip())


def is_elision(line: str) -> bool:
    """Whether a line only says that something was left out."""
    pattern = r"[#(\[< ]{0,3}(?:\.{2,}+|…++|snip(?:ped)?|truncated|omitted)[)\]>, ]{0,3}"
    return re.fullmatch(pattern, line.strip()) is not None
