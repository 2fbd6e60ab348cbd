from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sources.paste.reading import CASES, NOW, read

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=300)
PATHS = [
    *CASES.glob("pasted/*.txt"),
    *CASES.glob("*.txt"),
    *CASES.glob("transcripts/[cens]*.txt"),
    *CASES.glob("captured/[ir]*/describe.txt"),
]
SAMPLES = [path.read_text(encoding="utf-8") for path in sorted(PATHS)]
SAMPLES.append((CASES / "captured/init-failing/objects.json").read_text())
PIECES = [
    *"\n\t\"'{}[]:-|>`\\ ",
    "\n- ",
    "```",
    "0000",
    "9" * 30,
    "99y",
    "²",
    "٣",
    "\x1c",
    "\ud800",
    "Name: ",
    "null",
]


@st.composite
def mutated(draw):
    text = draw(st.sampled_from(SAMPLES))
    for _ in range(draw(st.integers(1, 6))):
        start = draw(st.integers(0, len(text)))
        other = draw(st.sampled_from(SAMPLES))
        middle = draw(
            st.sampled_from(PIECES) | st.just(other[draw(st.integers(0, len(other))) :][:400])
        )
        text = text[:start] + middle + text[start + draw(st.sampled_from([0, 1, 4, 60, 900])) :]
    return text


@SEEDED
@given(st.text() | mutated(), st.sampled_from([NOW, None]))
def test_any_text_gives_a_sound_snapshot(text, now):
    snapshot = read(text, now=now)
    assert all(ref == resource.ref for ref, resource in snapshot.objects.items())
    for ref, events in snapshot.events.items():
        assert all(event.about == ref and event.count >= 1 for event in events)
    assert snapshot.now.year > 1970


@SEEDED
@given(st.lists(st.sampled_from(SAMPLES[:-1]), min_size=2, max_size=3))
def test_the_order_of_files_does_not_matter(texts):
    one, other = read(*texts), read(*reversed(texts))
    assert (one.objects, one.events) == (other.objects, other.events)
