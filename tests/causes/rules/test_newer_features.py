"""Restart rules, image volumes, env files and branch ENIs."""

import pytest

from tests.builders import (
    IMAGE,
    NETWORK,
    ended,
    event,
    finding,
    pod,
    running,
    scheduled,
    status_of,
    verdicts,
    waiting,
)

ALL = "RestartingAllContainers"


def pair(state, container, *, policy="Always", main=None, last=None):
    """A pod with the containers `app` and `seed`."""
    containers = [{"name": "app", "image": IMAGE}, {"name": "seed", "image": IMAGE, **container}]
    statuses = [
        main or status_of(running(590), ready=True),
        status_of(state, "seed", last=last, restarts=4 if last else 0),
    ]
    spec = {"containers": containers, "restartPolicy": policy}
    return pod(state=running(590), spec=spec, status={"containerStatuses": statuses})


def rule(action, operator, *codes):
    rules = [{"action": action, "exitCodes": {"operator": operator, "values": codes}}]
    return {"restartPolicy": "Never", "restartPolicyRules": rules}


@pytest.mark.parametrize(
    ("policy", "container", "expected"),
    [
        ("Always", {}, ["container/exits-cleanly certain"]),
        ("Always", {"restartPolicy": "Never"}, ["readiness/container-finished certain"]),
        ("Always", {"restartPolicy": "OnFailure"}, ["readiness/container-finished certain"]),
        ("Never", {}, []),
        ("Never", {"restartPolicy": "Always"}, ["container/exits-cleanly certain"]),
        ("Never", rule("Restart", "NotIn", 1), ["container/exits-cleanly certain"]),
        ("Never", rule("Restart", "In", 1), []),
    ],
)
def test_a_containers_own_policy_outranks_the_pods(policy, container, expected):
    assert verdicts(pair(ended(0, "Completed", age=588), container, policy=policy)) == expected


@pytest.mark.parametrize("state", [waiting(ALL), running(3)])
def test_a_restart_of_all_is_traced_to_the_container_with_the_rule(state):
    removed = {"terminated": {"exitCode": 137, "reason": ALL}}
    main = status_of(state, last=removed, restarts=4)
    found = finding(pair(state, rule("RestartAllContainers", "In", 88), main=main, last=removed))
    assert (found.cause, found.confidence) == ("container/restart-all", "likely")
    assert "container seed exits" in found.summary
    assert verdicts(pair(state, {}, main=main, last=removed)) == ["container/restart-all possible"]


@pytest.mark.parametrize("message", ['Back-off pulling image "r.example/model:9"', ""])
def test_an_image_volume_that_cannot_be_pulled(message):
    volumes = {"volumes": [{"name": "model", "image": {"reference": "r.example/model:9"}}]}
    error = 'Failed to pull image "r.example/model:9": r.example/model:9: not found'
    stuck = pod(state=waiting("ImagePullBackOff", message), spec=volumes)
    found = finding(stuck, event("Failed", error, 30))
    assert found.cause == "image/not-found"
    assert "r.example/model:9" in found.summary


def test_a_key_that_an_env_file_lacks():
    error = 'environment variable key "DB" not found in file "/var/lib/kubelet/pods/u/app.env"'
    found = finding(pod(state=waiting("CreateContainerConfigError", error)))
    assert (found.cause, found.confidence) == ("container/env-missing", "certain")
    assert "key DB" in found.summary
    assert "secret" not in " ".join(step.command for step in found.fix)


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"vpc.amazonaws.com/pod-eni": "1"}, "network/branch-eni-missing"),
        ({}, "network/ip-exhausted"),
    ],
)
def test_a_pod_with_a_branch_eni_never_draws_on_the_pool(limits, cause):
    error = f'{NETWORK}plugin type="aws-cni" failed (add): add cmd: failed to assign an IP address to container'
    failures = event("FailedCreatePodSandBox", error, 5, since=590, count=40)
    stuck = pod(container={"resources": {"limits": limits}})
    assert finding(stuck, scheduled(), failures).cause == cause


def test_a_description_shows_an_image_volume():
    text = """Name:         web-0
Namespace:    shop
Node:         n1/10.0.0.1
Status:       Pending
Containers:
  app:
    Image:          r.example/app:1
    State:          Waiting
      Reason:       ImagePullBackOff
    Ready:          False
    Restart Count:  0
Volumes:
  model:
    Type:        Image (a container image or OCI artifact)
    Reference:   r.example/model:9
    PullPolicy:  IfNotPresent
QoS Class:       BestEffort
Events:
  Type     Reason  Age  From     Message
  ----     ------  ---  ----     -------
  Warning  Failed  2m   kubelet  Failed to pull image "r.example/model:9": r.example/model:9: not found
"""
    assert finding(text).summary == "The registry has no image r.example/model:9."


def test_a_description_shows_a_pods_group():
    text = """Name:         ring-0
Namespace:    shop
Node:         <none>
Status:       Pending
Containers:
  app:
    Image:    r.example/app:1
QoS Class:    BestEffort
SchedulingGroup:
  PodGroupName:  ring
Events:       <none>
"""
    assert "PodGroup ring" in finding(text).summary
