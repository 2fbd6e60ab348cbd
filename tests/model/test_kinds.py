import pytest

from unstall.model import kinds
from unstall.model.event import Event
from unstall.model.kinds import KINDS, TYPED
from unstall.model.meta import Ref, Resource


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_row_names_a_record_and_is_found_by_its_qualified_type(kind):
    assert issubclass(kind.record_type, Resource | Event)
    assert kind.name in TYPED or not (kind.tag or kind.shapes)
    assert not kind.owns or kind.owns in KINDS
    for word in (kind.plural, *kind.short_names):
        assert kinds.find(".".join(filter(None, (word, kind.group)))) is kind


def test_one_tag_in_a_recording_means_one_record():
    tagged = {(kind.tag, kind.record) for kind in TYPED.values() if kind.tag}
    assert len(tagged) == len(dict(tagged))


def test_secrets_have_no_row():
    assert kinds.find("secrets") is None


def test_a_reference_equals_another_only_within_its_api_group():
    built_in = Ref("Job", "shop", "train")
    assert Ref("Job", "shop", "train", "batch") == built_in
    assert Ref("Job", "shop", "train", "batch.volcano.sh") != built_in
