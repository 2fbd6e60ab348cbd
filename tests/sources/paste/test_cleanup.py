import pytest

from tests.sources.paste.reading import CASES, events, notes, read
from unstall.sources.paste import read_text
from unstall.sources.snapshot_builder import SnapshotBuilder

ROW = 'Warning  Failed  5s  kubelet  secret "key" isn\'t there'


@pytest.mark.parametrize(
    "text",
    [
        f"```console\n{ROW}\n```",
        f"```{ROW}```",
        f"> > {ROW}",
        f"  **{ROW}**",
        f"`{ROW}`",
        f"- {ROW}",
        f"I see `{ROW}`",
        f"<details><pre><code>{ROW}</code></pre>\n</details>",
        f"┌── Describe ──┐\n│ {ROW}     │\n└──────────────┘",
        f"\x1b[33m{ROW}\x1b[0m",
        ROW.replace('"', "&quot;").replace("'", "&#39;"),
        ROW.replace(" ", "\u00a0"),
        ROW.replace('"key"', "“key”").replace("'", "’"),
        "| Type | Reason | Age | From | Message |\n|---|---|---|---|---|\n| " + ROW.replace("  ", " | ") + " |",
        "Type | Reason | Age | From | Message\n-- | -- | -- | -- | --\n" + ROW.replace("  ", " | "),
    ],
)  # fmt: skip
def test_decoration_changes_nothing(text):
    assert [event.message for event in events(ROW)] == ['secret "key" isn\'t there']
    assert events(text) == events(ROW)


def test_prose_becomes_a_note_for_each_paragraph_item_or_error():
    text = '## Title\nIt does\nnot start\n\n- one\n- two\nError: secret \\"a\\" not found\n\n---\n'
    assert notes(text) == [
        "Title",
        "It does not start",
        "one",
        "two",
        'Error: secret "a" not found',
    ]


def test_a_wrapped_bare_error_is_one_note_and_no_structure():
    text = (CASES / "pasted" / "03.txt").read_text()
    assert notes(text) == [" ".join(text.replace(">", "").split())]
    assert read_text(text, source="", into=SnapshotBuilder()) is False
    assert read_text(ROW, source="", into=SnapshotBuilder()) is True


def test_a_report_template_is_not_a_describe():
    snapshot = read("**Environment**:\n\n- Kubernetes version: v1.34.0")
    assert snapshot.objects == {}
    assert [note.text for note in snapshot.notes] == ["Environment:", "Kubernetes version: v1.34.0"]
