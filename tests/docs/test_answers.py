"""The answers that the manual shows are those that Unstall gives."""

import re

from tests.command import unstall
from tests.docs import manual


def test_the_readme_quotes_a_real_answer():
    [shown] = (each.content for each in manual.tokens(manual.PAGES[0]) if each.info == "text")
    printed = " ".join(unstall("demo", "4").out.split())
    # It is shortened, so a label may stand beside a later line.
    assert [part for part in re.split(r"\s{2,}|\n", shown) if part not in printed] == []


def test_the_table_of_incidents():
    rows = re.findall(r"\| (\d) \| `(.+?)` \| (\w+)", manual.text("start.md"))
    assert rows == [
        (
            str(each["number"]),
            each["report"]["findings"][0]["cause"],
            "Captured" if each["captured"] else "Constructed",
        )
        for each in unstall("demo", "-o=json").json["incidents"]
    ]


def test_each_console_session_is_real():
    tokens = (token for page in manual.PAGES for token in manual.tokens(page))
    sessions = [token.content.splitlines() for token in tokens if token.info == "console"]
    assert sessions
    for prompt, *shown in sessions:
        printed = unstall(*prompt.split()[2:]).out.splitlines()
        assert [line for line in shown if line not in (*printed, "  ...")] == []
