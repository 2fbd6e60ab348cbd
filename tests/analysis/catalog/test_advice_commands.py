"""The commands that we suggest, run against a real API server."""

import os
import subprocess

from tests.lab.binaries import binary
from tests.lab.objects import node, pod, workload
from unstall.analysis import catalog
from unstall.analysis.catalog.entries import alternatives

# A command may name things that this cluster lacks. It must not be malformed.
MALFORMED = (
    "unknown flag",
    "unknown shorthand",
    "unknown command",
    "error parsing",
    "invalid",
    "unexpected",
    "not supported",
    "syntax",
)


def test_every_reading_command_is_one_that_kubectl_accepts(control_plane, tmp_path):
    namespace = control_plane.namespace()
    control_plane.create(
        node("advised"), pod(namespace, "app"), workload("Deployment", namespace, "web")
    )
    facts = {"namespace": namespace, "pod": "app", "node": "advised", "workload": "deployment/web"}
    commands = {
        step.command
        for cause in catalog.causes().values()
        for tags in ([], [tag for step in cause.fix for tag in alternatives(step.tag)])
        for step in catalog.advise(cause.id, facts, tags)
        if step.command.startswith("kubectl")
        and {"get", "describe"} & set(step.command.split())
        and "--watch" not in step.command
    }
    environment = {
        "PATH": f"{binary('kubectl').parent}{os.pathsep}{os.defpath}",
        "KUBECONFIG": str(control_plane.kubeconfig),
        "HOME": str(tmp_path),
    }
    complaints = {
        command: subprocess.run(
            ["sh", "-c", command], env=environment, capture_output=True, text=True, timeout=30
        ).stderr
        for command in commands
    }
    assert len(commands) > 40
    assert {
        c: said for c, said in complaints.items() if any(word in said.lower() for word in MALFORMED)
    } == {}
