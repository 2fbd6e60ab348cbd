"""What `why` must say of the Bundles that `test_real_fleet.py` sets up, live or from its dumps."""

from pathlib import Path

from tests.command import why

CAPTURED = Path(__file__).parent / "captured"

SETTLED = {
    "bundle/fine": [],
    "bundle/fine --cluster spare": ["no-match"],
    "bundle/nowhere": ["no-match"],
    "bundle/vetoed": ["no-match"],
    "bundle/invalid": ["no-match"],
    "bundle/paused": ["paused"],
    "bundle/frozen": ["paused"],
    "bundle/broken": ["install-failed"],
    "bundle/template": ["bundle-error"],
    "bundle/after-broken": ["depends-on"],
    "bundle/after-nothing": ["depends-on"],
    "bundle/after-fine": [],
    "bundle/web": ["not-ready"],
    "bundle/unlisted": ["partition"],
    "bundle/staged --cluster edge": ["partition"],
    "bundle/staged --cluster spare": ["agent-offline"],
    "bundle/lone": ["agent-offline"],
    "bundle/grouped": ["not-queued"],
    "cluster/spare": ["agent-offline"],
    "gitrepo/gone": ["git-failed"],
}
# 0.10.6 leaves no trace on a Bundle that it fails on, and partitions only clusters of a group.
IN_0_10 = {"bundle/template": ["backlog"], "bundle/lone": ["partition"]}


def expected(release):
    return SETTLED | (IN_0_10 if str(release).startswith("0.10.") else {})


def causes(question, *source):
    result = why(*question.split(), "--slow=1s", *source)
    assert result.status == (1 if result.causes else 0), (question, result)
    return [cause.removeprefix("rollout/fleet-") for cause in result.causes]
