"""An agent that was given the wrong CNI configuration folder, on a real API server."""

from tests.lab import objects, wait_for
from tests.lab.agents import Fleet


def test_a_ready_nodes_empty_folder_is_named_and_a_new_nodes_is_not(control_plane, tmp_path):
    node = objects.node("wrong-cni-folder")
    ready, node["status"]["conditions"] = node["status"]["conditions"], []
    control_plane.create(node)
    flags = ("--expect-cni-config", f"--gate-cni-dir={tmp_path}")
    try:
        with Fleet(control_plane.kubeconfig) as fleet:
            agent = fleet.agent_process("wrong-cni-folder", *flags, enable="gate")
            control_plane.set_status(node, {"conditions": ready})
            wait_for(lambda: not agent.is_ready(), "the agent to notice")
            assert "host.cniConfDir" in agent.get("/readyz")[1]
            assert agent.await_log("event")["reason"] == "CNIFolderEmpty"
            (tmp_path / "10-late.conflist").write_text("{}")
            wait_for(agent.is_ready, "the agent to recover")
    finally:
        control_plane.delete(node)
