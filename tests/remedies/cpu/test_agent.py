"""The agent's process on a fixture tree, against a real API server and with its own rights."""

import itertools
import tempfile
import time

import pytest

from tests.command import unstall
from tests.lab import accounts, chart, objects, wait_for
from tests.lab.agents import Fleet
from tests.remedies.cpu.host import Host
from tests.remedies.cpu.test_relay import relaying
from unstall.model.remedies import QUOTAS
from unstall.remedies.cpu.agent import TICK

_serial = itertools.count()


class Site:
    def __init__(self, cluster, fleet, kubeconfig, folder):
        self.cluster, self.fleet, self.kubeconfig = cluster, fleet, kubeconfig
        self.name, self.host = f"pinned-{next(_serial)}", Host(folder)
        self.made = cluster.create(objects.node(self.name))
        settings = self.host.settings
        self.flags = [
            f"--cpu-kubelet-dir={settings.kubelet_dir}",
            f"--cpu-cgroup-root={settings.cgroup_root}",
        ]

    def pod(self, quota=2000):
        main = objects.container(resources={"limits": {"cpu": "2", "memory": "32Mi"}})
        pod = objects.pod(self.cluster.namespace(), "app", nodeName=self.name, containers=[main])
        self.made += self.cluster.create(pod)
        admitted = self.host.admit(quota, {"main": "2-3"}, self.made[-1]["metadata"]["uid"])
        admitted.start("main", quota, "2-3")
        return admitted

    def agent(self):
        return self.fleet.agent_process(self.name, *self.flags, enable="cpu")

    def undo(self, *flags):
        where = [f"--state-dir={self.fleet.places(self.name)['state_dir']}", *self.flags]
        return once(self.name, "--undo", f"--kubeconfig={self.kubeconfig}", *where, *flags)

    def condition(self):
        conditions = self.cluster.get(self.made[0])["status"]["conditions"]
        return next(((c["status"], c["reason"]) for c in conditions if c["type"] == QUOTAS), None)

    def await_condition(self, wanted):
        wait_for(lambda: self.condition() == wanted, f"the condition {wanted}")

    def events(self):
        path = f"/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={self.name}"
        return {each["reason"] for each in self.cluster.request("GET", path)["items"]}


def once(node, *flags):
    return unstall("agent", f"--node-name={node}", "--enable=cpu", *flags)


@pytest.fixture
def site(control_plane, tmp_path):
    chart.grant(control_plane, chart.on("cpu"))
    kubeconfig = accounts.kubeconfig(control_plane, "unstall-agent")
    with Fleet(kubeconfig) as fleet:
        site = Site(control_plane, fleet, kubeconfig, tmp_path)
        yield site
    control_plane.delete(*site.made)


def test_it_lifts_reports_and_undoes(site, tmp_path):
    pod = site.pod()
    before, agent = site.host.files(), site.agent()
    site.await_condition(("True", "Lifted"))
    assert (pod.quota(), pod.quota("main")) == (None, None)
    assert agent.metric("unstall_cpu_lifted_cgroups") == 2
    assert agent.metric("unstall_cpu_quota_writes_total", outcome="lifted") == 2
    assert "stop it first" in site.undo().err

    assert agent.stop() == 0
    assert "give the agent's --state-dir" in site.undo(f"--state-dir={tmp_path}").err
    assert site.undo("--dry-run").err.count("would change a quota") == 2
    assert (pod.quota(), site.condition()) == (None, ("True", "Lifted"))
    assert [site.undo().status for _ in range(2)] == [0, 0]
    assert (site.host.files(), site.condition()) == (before, None)
    assert site.events() == {"CPUQuotaLifted", "CPUQuotaRestored"}


def test_an_undo_that_lacks_a_pods_spec_says_so_and_restores_the_rest(site):
    kept, lost = site.pod(), site.pod()
    agent = site.agent()
    wait_for(lambda: agent.metric("unstall_cpu_lifted_cgroups") == 4, "both pods")
    agent.stop()
    site.cluster.delete(site.made.pop())
    done = site.undo()
    assert (done.status, kept.quota(), lost.quota()) == (2, 200_000, None)
    assert lost.uid in done.err


def test_a_node_that_needs_nothing_has_a_condition_only_while_in_trouble(site):
    pod = site.pod(quota=None)
    agent = site.agent()
    assert (site.condition(), site.events()) == (None, set())

    site.host.state_file.unlink()
    site.await_condition(("Unknown", "StateUnreadable"))
    assert "cpu_manager_state" in agent.get("/readyz")[1]
    site.host.save()
    site.await_condition(None)

    site.host.set_quota(pod.path, 12_345)
    site.await_condition(("False", "CannotLift"))
    assert agent.metric("unstall_cpu_obstacles") == 1
    assert [each["reason"] for each in agent.logged("event")] == [
        "CPUStateUnreadable",
        "CannotLiftCPUQuota",
    ]


def test_a_relay_that_starts_late_is_no_trouble(site):
    pod = site.pod()
    with tempfile.TemporaryDirectory() as folder:
        flags = (*site.flags, f"--cpu-state-socket={folder}/state.sock")
        agent = site.fleet.agent_process(site.name, *flags, enable="cpu", wait=False)
        wait_for(lambda: "does not answer" in agent.get("/readyz")[1], "a look")
        assert pod.quota() == 200_000
        with relaying(site.host.settings.kubelet_dir, f"{folder}/state.sock"):
            site.await_condition(("True", "Lifted"))
    assert {each["reason"] for each in agent.logged("event")} == {"CPUQuotaLifted"}


def test_it_does_not_act_on_pods_that_it_cannot_watch(site):
    pod = site.pod()
    lists_only = site.cluster.user([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}])
    agent = site.fleet.agent_process(
        site.name, *site.flags, enable="cpu", wait=False, kubeconfig=lists_only
    )
    wait_for(lambda: "cannot watch pods" in agent.get("/readyz")[1], "the refusal")
    time.sleep(3 * TICK)
    assert pod.quota() == 200_000


@pytest.mark.parametrize(
    "flag", ["--cpu-kubelet-dir=", "--cpu-state-socket=", "--cpu-recheck-every=0s"]
)
def test_a_wrong_flag_is_named_in_one_line(flag):
    done = once("node", flag)
    [line] = done.err.splitlines()
    assert (done.status, flag.partition("=")[0] in line) == (2, True)
