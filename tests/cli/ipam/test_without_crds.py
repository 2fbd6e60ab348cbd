from tests.command import unstall


def test_a_cluster_without_the_kinds_gives_no_verdict(control_plane):
    result = unstall("--kubeconfig", control_plane.kubeconfig, "ipam", "status")
    assert (result.status, "install that CRD" in result.err) == (3, True)
