"""The mirror, against a real API server where one can give the fault."""

import contextlib
import json
import threading

import pytest

from tests.lab import objects, wait_for
from tests.lab.link import Link
from tests.lab.stand_in import page, refusal, stand_in
from unstall.kube import client, informer, transport
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.errors import ApiError
from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.model.kinds import Kind
from unstall.model.meta import Record

MAPS = Kind("configmaps")


class Map(Record):
    data: dict[str, str] = {}


def config_map(namespace, name, **data):
    labels = {"labels": {"mirrored": namespace}}
    return objects.resource("v1", "ConfigMap", namespace, name, metadata=labels, data=data)


@contextlib.contextmanager
def mirrored(kubeconfig, namespace="", kind=MAPS):
    """The mirror also has `heard`: each change as a pair of `v`s, and each break."""
    heard = []

    def changed(before, after):
        heard.append(tuple(each and each.data["v"] for each in (before, after)))

    with Client(Connection(kubeconfig=str(kubeconfig))) as api:
        it = Informer(
            api,
            kind,
            Map,
            labels=f"mirrored={namespace}",
            on_change=changed,
            on_disconnect=lambda: heard.append("broke"),
        )
        it.heard = heard
        thread = threading.Thread(target=it.run, daemon=True)
        thread.start()
        assert it.attempted.wait(60)
        try:
            yield it
        finally:
            it.stop()
            thread.join(60)
        assert not thread.is_alive()


def test_it_follows_the_selected_objects_and_only_the_fields_that_it_reads(control_plane):
    namespace = control_plane.namespace()
    [a] = control_plane.create(config_map(namespace, "a", v="1"))
    path = f"/api/v1/namespaces/{namespace}/configmaps/a"
    with mirrored(control_plane.kubeconfig, namespace) as it:
        control_plane.create(objects.resource("v1", "ConfigMap", namespace, "x", data={"v": "x"}))
        control_plane.request("PATCH", path, {"metadata": {"annotations": {"un": "read"}}})
        control_plane.request("PATCH", path, {"data": {"v": "2"}})
        control_plane.create(config_map(namespace, "b", v="3"))
        control_plane.delete(a)
        wait_for(lambda: len(it.heard) == 4, "the changes")
        assert it.items() == [it.get("b", namespace)] == [Map({"v": "3"})]
    assert it.heard == [(None, "1"), ("1", "2"), (None, "3"), ("2", None)]


def test_it_turns_to_another_name_with_no_alarm(control_plane):
    namespace = control_plane.namespace()
    control_plane.create(config_map(namespace, "a", v="1"))
    with mirrored(control_plane.kubeconfig, namespace) as it:
        it.select("metadata.name=b")
        wait_for(lambda: not it.items(), "the first to go")
        control_plane.create(config_map(namespace, "c", v="2"))
        control_plane.create(config_map(namespace, "b", v="3"))
        wait_for(it.items, "the second to come")
    assert (it.heard, it.last_error) == ([(None, "1"), ("1", None), (None, "3")], "")


def test_a_watch_that_expires_is_no_break_and_costs_no_listing(control_plane, monkeypatch):
    monkeypatch.setattr(informer, "WATCH_SECONDS", 1)
    namespace, opened = control_plane.namespace(), []
    watch = Client.watch
    monkeypatch.setattr(Client, "watch", lambda *a, **k: opened.append(1) or watch(*a, **k))
    with control_plane.audit() as requests, mirrored(control_plane.kubeconfig, namespace) as it:
        wait_for(lambda: len(opened) >= 2, "a second watch")
        control_plane.create(config_map(namespace, "a", v="1"))
        wait_for(lambda: it.heard, "the change")
    assert it.heard == [(None, "1")]
    assert [each["verb"] for each in requests].count("list") == 1


@pytest.mark.parametrize("fault", ["cut", "fall_silent"])
def test_a_break_is_told_once_and_what_was_missed_follows(control_plane, monkeypatch, fault):
    monkeypatch.setattr(informer, "WATCH_SECONDS", 1)
    monkeypatch.setattr(client, "WATCH_SECONDS", 1)
    monkeypatch.setattr(client, "WATCH_GRACE", 1.5)
    namespace = control_plane.namespace()
    [a] = control_plane.create(config_map(namespace, "a", v="1"))
    with Link(control_plane) as link, mirrored(link.kubeconfig(), namespace) as it:
        getattr(link, fault)()
        control_plane.delete(a)
        control_plane.create(config_map(namespace, "b", v="2"))
        link.mend()
        wait_for(lambda: len(it.heard) >= 4 and it.is_current, "the mirror to catch up")
        assert it.heard[:4] == [(None, "1"), "broke", ("1", None), (None, "2")]


def item(name, value):
    return {"metadata": {"name": name, "resourceVersion": "7"}, "data": {"v": value}}


def test_a_version_that_is_gone_is_a_break_and_no_trouble(tmp_path):
    gone = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old"}}
    listings = iter([page(item("a", "1"), version="1")])

    def answer(path):
        if "watch=true" in path:
            return 200, json.dumps(gone).encode() + b"\n"
        return next(listings, page(item("a", "2"), item("odd", 5), version="2"))

    with stand_in(tmp_path, answer) as server, mirrored(server.kubeconfig) as it:
        wait_for(lambda: ("1", "2") in it.heard, "the second listing")
    assert (it.heard[:3], it.last_error) == ([(None, "1"), "broke", ("1", "2")], "")


def test_a_watch_that_a_busy_server_sheds_goes_on_without_a_listing(tmp_path):
    change = {"type": "MODIFIED", "object": item("a", "2")}
    bodies = iter([b"", json.dumps(change).encode() + b"\n"])

    def answer(path):
        if "watch=true" in path:
            return 200, next(bodies, b"")
        return page(item("a", "1"), version="7")

    with stand_in(tmp_path, answer) as server, mirrored(server.kubeconfig) as it:
        wait_for(lambda: len(it.heard) == 2, "the change")
    assert it.heard == [(None, "1"), ("1", "2")]
    assert sum(f"limit={client.PAGE_SIZE}" in path for path in server.paths) == 1


def test_a_watch_that_ends_in_good_order_is_not_resumed_on_a_restored_etcd(tmp_path):
    listings = iter([page(item("a", "new"), version="9")])

    def answer(path):
        if "watch=true" in path:
            return 200, b""
        return next(listings, page(item("a", "old"), version="7"))

    with stand_in(tmp_path, answer) as server, mirrored(server.kubeconfig) as it:
        wait_for(lambda: len(it.heard) == 3, "the restored state")
    assert it.heard == [(None, "new"), "broke", ("new", "old")]


def test_a_listing_that_no_watch_follows_is_not_current(tmp_path):
    def answer(path):
        return refusal(403, "may not watch") if "watch=true" in path else page(version="1")

    with stand_in(tmp_path, answer) as server, mirrored(server.kubeconfig) as it:
        assert not it.is_current
        assert it.last_error == "cannot watch configmaps: may not watch (HTTP 403)"


def test_a_missing_crd_is_named(control_plane):
    with mirrored(control_plane.kubeconfig, kind=Kind("cats", "pets.example", custom=True)) as it:
        assert it.last_error.endswith("the cluster has no cats.pets.example: install that CRD")


def test_a_sibling_outlives_another_and_follows_a_rotated_token(
    control_plane, tmp_path, monkeypatch
):
    def token(rules):
        return json.loads(control_plane.user(rules).read_text())["users"][0]["user"]["token"]

    file = tmp_path / "token"
    file.write_text(token([]))
    kubeconfig = control_plane.write_kubeconfig({"tokenFile": str(file)})
    with Client(Connection(kubeconfig=str(kubeconfig))) as first, first.clone() as api:
        with first.clone():
            pass
        file.write_text(
            token([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}])
        )
        with pytest.raises(ApiError, match="forbidden"):  # the old one is still valid
            TypedClient(api).list(MAPS, Map)
        monkeypatch.setattr(transport, "TOKEN_SECONDS", 0)
        assert TypedClient(api).list(MAPS, Map).version
        file.unlink()
        assert TypedClient(api).list(MAPS, Map).version
