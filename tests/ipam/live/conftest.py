"""Whole agents and controllers, with the real shim, on a real API server."""

import pytest

from tests.lab import accounts, ipam, objects
from tests.lab.agents import Fleet


@pytest.fixture(scope="module")
def cluster(control_plane):
    control_plane.define(objects.multus_crd())
    ipam.install(control_plane)
    accounts.install(control_plane)
    return control_plane


@pytest.fixture
def fleet(cluster):
    ipam.clear(cluster)
    for path in ("namespaces/default/pods", "namespaces/default/events", "nodes"):
        cluster.request("DELETE", f"/api/v1/{path}?gracePeriodSeconds=0")
    cluster.create(objects.node("a"), objects.node("b"))
    with Fleet(cluster.kubeconfig) as made:
        yield made
