"""The same requests get the same answers from the model's store and from a real API server."""

import pytest

from tests.ipam.model.store import Store
from tests.lab import ipam, objects
from unstall.ipam.store.blocks import KIND
from unstall.ipam.store.holders import HolderStore
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.errors import ConflictError
from unstall.kube.typed_client import TypedClient
from unstall.model.ipam import AddressBlock, AddressHolderSpec, Release
from unstall.model.kinds import KINDS
from unstall.model.pod import Pod

GRANT = {"node": "a", "holder": "a-1"}


@pytest.fixture(scope="module")
def cluster(control_plane):
    ipam.install(control_plane)
    return control_plane


@pytest.fixture(params=["memory", pytest.param("real", marks=pytest.mark.cluster)])
def api(request):
    if request.param == "memory":
        yield Store()
        return
    cluster = request.getfixturevalue("cluster")
    ipam.clear(cluster)
    with Client(Connection(kubeconfig=str(cluster.kubeconfig))) as client:
        yield TypedClient(client)
    ipam.clear(cluster)


def create(api, name, **labels):
    spec = {"format": 1, "space": "", "first": "10.0.0.0", "grants": {"1": GRANT}}
    kind = "ipam.unstall.io/v1alpha1", "AddressBlock"
    body = objects.resource(*kind, None, name, metadata={"labels": labels}, spec=spec)
    return api.create(KIND, AddressBlock, body)


def grant(api, name, offset, version=""):
    return api.patch(
        KIND, AddressBlock, name, {"spec": {"grants": {offset: GRANT}}}, version=version
    )


def version_of(block):
    return block.metadata.resource_version


def test_a_name_is_created_once(api):
    assert api.get(KIND, AddressBlock, "x") is None
    made = create(api, "x")
    with pytest.raises(ConflictError):
        create(api, "x")
    assert api.get(KIND, AddressBlock, "x") == made


def test_a_write_to_what_has_changed_or_gone_is_a_conflict(api):
    old = version_of(create(api, "x"))
    new = grant(api, "x", "2", old)
    for write in (
        lambda: grant(api, "x", "3", old),
        lambda: grant(api, "x", "2", old),  # though it would change nothing
        lambda: api.delete(KIND, "x", version=old),
        lambda: grant(api, "y", "3"),
        lambda: api.delete(KIND, "y"),
    ):
        with pytest.raises(ConflictError):
            write()
    assert api.list(KIND, AddressBlock).items == [new]


def test_an_object_that_is_made_again_has_a_new_version(api):
    old = version_of(create(api, "x"))
    api.delete(KIND, "x", version=old)
    assert int(version_of(create(api, "x"))) > int(old)
    with pytest.raises(ConflictError):
        grant(api, "x", "2", old)


def test_a_patch_that_changes_nothing_keeps_the_version(api):
    made = create(api, "x")
    assert grant(api, "x", "1", version_of(made)) == made


def test_a_patch_merges_maps_and_null_removes(api):
    create(api, "x", kept="", dropped="")
    changes = {
        "metadata": {"labels": {"dropped": None, "added": "1"}},
        "spec": {"grants": {"1": None, "2": GRANT, "3": None}},
    }
    block = api.patch(KIND, AddressBlock, "x", changes)
    assert (block.metadata.labels, list(block.spec.grants)) == ({"kept": "", "added": "1"}, ["2"])


def test_a_patch_replaces_lists_and_merges_into_a_release(api):
    holders = HolderStore(api)
    holder = holders.create("a-1", AddressHolderSpec(node="a", valid_seconds=1.5))
    assert holder.spec == AddressHolderSpec(node="a", valid_seconds=1.5)
    for space in "xy":
        recalls = [{"space": space, "first": "::1", "last": "::2"}]
        holder = holders.update(holder, {"recalls": recalls, "release": Release("r", "operator")})
    holder = holders.update(holder, {"release": {"begun": True}})
    assert [each.space for each in holder.spec.recalls] == ["y"]
    assert holder.spec.release == Release("r", "operator", begun=True)


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        ("", "xyz"),
        ("a", "xy"),
        ("!a", "z"),
        ("a=1", "x"),
        ("a in (2,3)", "y"),
        ("a,b=", "y"),
        ("a,a!=1", "y"),
    ],
)
def test_labels_select_and_names_order(api, selector, names):
    create(api, "z"), create(api, "y", a="2", b=""), create(api, "x", a="1")
    assert [each.metadata.name for each in api.list(KIND, AddressBlock, labels=selector).items] == [
        *names
    ]


def test_fields_select(api):
    for node in ("here", "there"):
        pod = objects.pod("default", f"contract-{node}", nodeName=f"contract-{node}")
        api.create(KINDS["Pod"], Pod, pod, "default")
    found = api.list(KINDS["Pod"], Pod, fields="spec.nodeName=contract-here").items
    assert [pod.name for pod in found] == ["contract-here"]


def test_a_listing_is_as_new_as_any_write_and_a_stale_one_shows_some_past(api):
    if isinstance(api, Store):
        api.lag = lambda most: 1
    past = [[], [create(api, "x")], [grant(api, "x", "2")]]
    assert int(api.list(KIND, AddressBlock, labels="none").version) >= int(version_of(past[-1][0]))
    stale = api.list(KIND, AddressBlock, labels="!none", stale=True)
    assert [each for each in stale.items if each.metadata.name == "x"] in past


@pytest.mark.parametrize("bump", [False, True])
def test_a_restore_forgets_later_writes(bump):
    store = Store()
    old = create(store, "x")
    snapshot = store.snapshot()
    lost = grant(store, "x", "2")
    store.restore(snapshot, [KIND.plural], bump=bump)
    assert store.list(KIND, AddressBlock).items == [old]
    assert (version_of(grant(store, "x", "3")) == version_of(lost)) is not bump
