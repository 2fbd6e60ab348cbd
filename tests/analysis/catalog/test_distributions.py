import re

import pytest

from tests.builders import finding, node, pod
from unstall.analysis.catalog import advise, causes
from unstall.analysis.catalog.distributions import distributions
from unstall.analysis.catalog.entries import alternatives

STEPS = [step for cause in causes().values() for step in cause.fix]
COMMANDS = [command for step in STEPS for command in alternatives(step.command)]


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ({}, "journalctl -u kubelet"),
        ({"version": "v1.33.4-eks-1a2b3c"}, "journalctl -u kubelet"),
        ({"version": "v1.33.4+rke2r1"}, "/var/lib/rancher/rke2/agent/logs/kubelet.log"),
        ({"version": "v1.33.4+k3s1"}, "journalctl -u k3s"),
        ({"version": "v1.33.4+k0s"}, "journalctl -u k0sworker"),
        ({"labels": {"microk8s.io/cluster": "true"}}, "daemon-kubelite"),
    ],
)
def test_the_kubelets_log_is_where_the_nodes_distribution_keeps_it(shown, expected):
    found = finding(pod(), node(ready=False, **shown), node("other", version="v1.33.4+k3s1"))
    assert expected in found.fix[1].command


@pytest.mark.parametrize("name", distributions())
def test_no_advice_names_a_unit_that_a_distribution_lacks(name):
    tags = [tag for step in STEPS for tag in alternatives(step.tag)]
    for cause in causes():
        for step in (
            *advise(cause, {"distribution": name}),
            *advise(cause, {"distribution": name}, tags),
        ):
            assert not re.search(r"(-u|systemctl restart) (kubelet|containerd|crio)", step.command)


@pytest.mark.parametrize("name", distributions())
def test_each_replacement_has_a_command_to_apply_to(name):
    for part in distributions()[name].commands:
        assert any(part in command for command in COMMANDS), part


def test_describing_several_objects_for_their_events_asks_for_them():
    """kubectl prints them by default only for one."""
    for step in (step for step in STEPS if "events" in " ".join(alternatives(step.text))):
        for command in alternatives(step.command):
            assert not re.search(r"describe [\w.,-]+(;|$)", command), command


def test_a_description_shows_talos():
    text = """Name:    n1
Roles:   <none>
Conditions:
  Type   Status   LastHeartbeatTime                LastTransitionTime               Reason             Message
  ----   ------   -----------------                ------------------               ------             -------
  Ready  Unknown  Mon, 02 Mar 2026 11:00:00 +0000  Mon, 02 Mar 2026 11:01:00 +0000  NodeStatusUnknown  Kubelet stopped posting node status.
System Info:
  OS Image:         Talos (v1.9.2)
  Kubelet Version:  v1.32.1
"""
    assert finding(text).fix[1].command.startswith("talosctl -n n1 logs kubelet")
