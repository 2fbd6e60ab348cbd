"""A feed on a real API server, through one fault after another."""

import base64
import json
import os
import signal
import subprocess
import sys
import threading
import time
from datetime import timedelta

import pytest
from urllib3.exceptions import HTTPError

from tests.lab import objects, roles, wait_for
from tests.lab.cluster import LabError
from tests.sources.watch.follower import Follower
from unstall.kube import client, retry
from unstall.kube.config import Connection
from unstall.model.meta import Ref
from unstall.model.target import Target
from unstall.model.watch import Gap, Synced, WatchDenied, WatchEvent
from unstall.sources.watch import Feed, queue, watcher


@pytest.fixture
def short_watches(monkeypatch):
    monkeypatch.setattr(client, "WATCH_SECONDS", 2)
    monkeypatch.setattr(client, "WATCH_GRACE", 1.5)


def test_no_pod_is_missing_across_a_restart(control_plane, make, ns, follow):
    seen = follow()
    done = threading.Event()

    def keep_creating():
        for number in range(2000):
            if done.wait(0.05):
                return
            try:
                make(objects.pod(ns, f"p{number}"))
            except (LabError, HTTPError):
                continue

    creator = threading.Thread(target=keep_creating)
    creator.start()
    try:
        seen.until(lambda: len(seen.names("Pod")) > 5)
        control_plane.stop_apiserver()
        seen.until(lambda: len(seen.feed.open_gaps()) == 9)
        down = seen.feed.now()
        control_plane.start_apiserver()
        seen.until(lambda: not seen.feed.open_gaps())
    finally:
        done.set()
        creator.join()
    assert not seen.sees(make(objects.pod(ns, "last"))).listed
    listing = control_plane.request("GET", f"/api/v1/namespaces/{ns}/pods")["items"]
    reported = [each.item.name for each in seen.of(WatchEvent, "Pod")]
    assert sorted(reported) == sorted(pod["metadata"]["name"] for pod in listing)
    [gap] = seen.gaps("Pod")
    assert gap.since < down < gap.time
    assert not seen.of(WatchDenied)


def test_after_compaction_only_the_differences_are_reported(control_plane, make, ns, link, follow):
    same, changed, gone, reborn = (
        make(objects.pod(ns, name)) for name in ("same", "changed", "gone", "reborn")
    )
    expired = make(objects.event(same, "Pulled"))
    seen = follow(user=link.kubeconfig())
    link.cut()
    control_plane.set_status(changed, objects.ready())
    control_plane.delete(gone, reborn, expired)
    second = make(objects.pod(ns, "reborn"))
    control_plane.forget_history()
    seen.updates.clear()
    link.mend()
    seen.until(lambda: seen.of(Synced, "Pod") and seen.of(Synced, "Event"))

    def told(obj, *, deleted):
        return obj["metadata"]["name"], obj["metadata"]["uid"], deleted, True

    assert [(c.item.name, c.uid, c.deleted, c.listed) for c in seen.of(WatchEvent, "Pod")] == [
        told(gone, deleted=True),
        told(reborn, deleted=True),
        told(changed, deleted=False),
        told(second, deleted=False),
    ]
    [event] = seen.changes(expired)
    assert (event.deleted, event.item.about) == (True, Ref("Pod", ns, "same"))
    assert seen.names("Pod") == {"same", "changed", "reborn"}
    assert len(seen.gaps("Pod")) == len(seen.gaps("Event")) == 1


def test_what_a_silent_connection_lost_is_replayed(
    control_plane, make, ns, link, follow, short_watches
):
    seen = follow(user=link.kubeconfig())
    link.fall_silent()
    link.mend()
    began = seen.feed.now()
    brief, lasting = make(objects.pod(ns, "brief")), make(objects.pod(ns, "lasting"))
    control_plane.delete(brief)
    seen.until(lambda: any(each.deleted for each in seen.changes(brief)))
    assert all(each.listed for each in seen.changes(brief) + seen.changes(lasting))
    [gap] = seen.gaps("Pod")
    assert gap.since < began < gap.time
    assert "fell silent" in gap.why
    assert len(seen.of(Synced, "Pod")) == 1
    assert not seen.sees(make(objects.pod(ns, "later"))).listed


def test_renewals_leave_no_gap_even_if_a_quiet_watch_expires(
    control_plane, make, ns, follow, short_watches, monkeypatch
):
    monkeypatch.setattr(watcher, "LATE", timedelta(seconds=20))
    seen = follow()
    control_plane.namespace()
    control_plane.compact()
    seen.until(lambda: len(seen.of(Synced, "Event")) == 2)
    assert not seen.sees(make(objects.pod(ns, "new"))).listed
    assert not seen.of(Gap)


def test_a_rotated_token_file_is_read_again(
    control_plane, make, ns, link, follow, tmp_path, short_watches
):
    def token():
        config = json.loads(control_plane.user(roles.watching("*")).read_text())
        return config["users"][0]["user"]["token"]

    file, accounts = tmp_path / "token", "/api/v1/namespaces/default/serviceaccounts"
    file.write_text(token())
    claims = json.loads(base64.urlsafe_b64decode(file.read_text().split(".")[1] + "=="))
    owner = claims["sub"].rpartition(":")[2]
    seen = follow(user=link.kubeconfig({"tokenFile": str(file)}))
    file.unlink()  # as in the middle of a clumsy rotation
    control_plane.request("DELETE", f"{accounts}/{owner}")
    seen.until(lambda: any(gap.kind == "Pod" for gap in seen.feed.open_gaps()))
    meanwhile = make(objects.pod(ns, "meanwhile"))
    file.write_text(token())
    assert seen.sees(meanwhile).listed
    assert len(seen.gaps("Pod")) == 1


def test_a_right_that_is_taken_away_and_given_back(
    control_plane, make, ns, follow, short_watches, monkeypatch
):
    monkeypatch.setattr(retry, "LASTING", 1)
    monkeypatch.setattr(retry, "REFUSED_PAUSE", 0.2)
    seen = follow(user=control_plane.user(roles.watching("*"), namespace=ns))
    path = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{ns}/roles"
    path += "/" + control_plane.request("GET", path)["items"][0]["metadata"]["name"]
    control_plane.request("PATCH", path, {"rules": roles.watching("pods")})
    seen.until(lambda: seen.of(WatchDenied, "Job"))
    job = make(objects.workload("Job", ns, "meanwhile"))
    control_plane.request("PATCH", path, {"rules": roles.watching("*")})
    assert seen.sees(job).listed
    assert [len(seen.of(each, "Job")) for each in (WatchDenied, Synced)] == [1, 2]
    assert len(seen.of(WatchDenied, "Node")) == len(seen.gaps("Job")) == 1


def test_changes_behind_a_full_queue_are_late_but_not_lost(make, ns, follow, monkeypatch):
    seen = follow()
    monkeypatch.setattr(queue, "MOST_BATCHES", 1)
    pods = []
    for number in range(8):
        pods.append(make(objects.pod(ns, f"p{number}")))
        time.sleep(0.2)
    seen.take()
    assert len(seen.names("Pod")) < len(pods)
    assert seen.sees(pods[-1]).listed
    assert len(seen.of(WatchEvent, "Pod")) == len(pods)
    assert any("faster than" in gap.why for gap in seen.of(Gap, "Pod"))


def test_changes_that_reach_a_stopped_process_are_late(control_plane, make, ns):
    command = [sys.executable, "-c", _FIRST_POD, control_plane.kubeconfig, ns]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "synced\n"
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            make(objects.pod(ns, "meanwhile"))
            time.sleep(1)
            process.send_signal(signal.SIGCONT)
            said = process.communicate(timeout=60)[0].splitlines()
        finally:
            process.kill()
    assert "this process was suspended or short of CPU" in said
    assert said[-1] == "meanwhile listed=True"


def test_closing_during_an_outage_reports_the_open_gaps(ns, link):
    with Feed(Connection(kubeconfig=str(link.kubeconfig())), Target(namespace=ns)) as feed:
        seen = Follower(feed).sync()
        link.cut()
        wait_for(lambda: len(feed.open_gaps()) == 9, "the cut")
    seen.take()
    assert len(seen.gaps()) == 9


_FIRST_POD = """
import sys
from unstall.kube.config import Connection
from unstall.model.watch import Gap, WatchEvent
from unstall.model.target import Target
from unstall.sources.watch import Feed

with Feed(Connection(kubeconfig=sys.argv[1]), Target(namespace=sys.argv[2])) as feed:
    while not feed.synced:
        feed.take(1)
    print("synced", flush=True)
    while True:
        for update in feed.take(1):
            if isinstance(update, Gap):
                print(update.why)
            elif isinstance(update, WatchEvent):
                print(update.item.name, f"listed={update.listed}")
                sys.exit()
"""
