import contextlib

import pytest

from tests.lab.link import Link
from tests.sources.watch.follower import Follower
from unstall.kube.config import Connection
from unstall.model.target import Target
from unstall.sources.watch import Feed


@pytest.fixture
def ns(control_plane):
    return control_plane.namespace()


@pytest.fixture
def make(control_plane):
    return lambda obj: control_plane.create(obj)[0]


@pytest.fixture
def link(control_plane):
    with Link(control_plane) as link:
        yield link


@pytest.fixture
def follow(control_plane, ns):
    """Opens a feed, and returns its follower once it is synced."""
    with contextlib.ExitStack() as stack:

        def follow(kind="", name="", *, user=None, **target):
            connection = Connection(kubeconfig=str(user or control_plane.kubeconfig))
            target = Target(kind=kind, name=name, **{"namespace": ns, **target})
            return Follower(stack.enter_context(Feed(connection, target))).sync()

        yield follow
