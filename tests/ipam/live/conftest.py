"""Whole agents and controllers, with the real shim, on an API server of their own."""

import pytest

from tests.lab import ControlPlane, accounts, ipam, objects
from tests.lab.agents import Fleet


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("live-ipam")) as lab:
        lab.define(objects.multus_crd())
        ipam.install(lab)
        accounts.install(lab)
        yield lab


@pytest.fixture
def fleet(cluster):
    ipam.clear(cluster)
    for path in ("namespaces/default/pods", "namespaces/default/events", "nodes"):
        cluster.request("DELETE", f"/api/v1/{path}?gracePeriodSeconds=0")
    cluster.create(objects.node("a"), objects.node("b"))
    with Fleet(cluster.kubeconfig) as made:
        yield made
