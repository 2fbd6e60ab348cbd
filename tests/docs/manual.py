"""The manual's pages, and the shell commands in them."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]

# What an indented block begins with if it holds commands, and no output or drawing.
_PROGRAM = re.compile(r"([A-Z_]+=\S+ )*(\.venv/bin/)?[a-z]+ [-a-z.'\"<]")


def text(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def commands(page):
    """In order. A script with control flow is one command."""
    for token in tokens(page):
        code = token.content.replace("\\\n", "")
        if page.name == "README.md" and token.type == "inline":
            spans = (each.content for each in token.children if each.type == "code_inline")
            yield from (each for each in spans if each.startswith("unstall "))
        elif token.info == "console":
            yield from (line[2:] for line in code.splitlines() if line.startswith("$ "))
        elif token.info == "sh" or (token.type == "code_block" and _is_shell(code)):
            lines = (re.sub(r"(^|\s+)# .*", "", line) for line in code.splitlines())
            yield from [code] if "\nesac" in code else filter(None, lines)


def _is_shell(code):
    return code.isascii() and _PROGRAM.match(code)
