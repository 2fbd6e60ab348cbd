"""The one edit to a network's configuration."""

import pytest

from unstall.ipam.migration.definitions import replace_ipam_type


@pytest.mark.parametrize(
    "template",
    [
        '{"ipam":{"type":"@"}}',
        '{\n\t"name": "whereabouts",  "type": "whereabouts", "IPAM": {"Type" : "@", "n": 1.50}\n}\n',
        '{"plugins": [{"type": "tuning"}, {"ipam": {"type": "@"}}, {"ipam": {"type": "@"}}]}',
        '{"ipam": {"log_file": "\\"whereabouts\\"", "whereabouts": "é\\u00e9", "type": "@"}}',
        '{"args": {"ipam": {"type": "whereabouts"}}, "ipam": {"type": "whereabouts", "type": "@"}}',
    ],
)
def test_only_the_type_of_ipam_changes(template):
    theirs, ours = (template.replace("@", plugin) for plugin in ("whereabouts", "unstall-ipam"))
    assert replace_ipam_type(theirs, "whereabouts", "unstall-ipam") == ours
    assert replace_ipam_type(ours, "unstall-ipam", "whereabouts") == theirs


def test_an_escaped_type_is_found():
    edited = replace_ipam_type(
        '{"ipam": {"type": "\\u0077hereabouts"}}', "whereabouts", "unstall-ipam"
    )
    assert edited == '{"ipam": {"type": "unstall-ipam"}}'
