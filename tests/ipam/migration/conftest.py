import pytest

from tests.ipam.migration.site import DEFINITIONS, Site
from tests.lab import ipam, objects, whereabouts
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient
from unstall.systems.whereabouts import names


@pytest.fixture(scope="module")
def migration_cluster(control_plane):
    """An API server with the kinds of Multus and both plugins."""
    control_plane.define(objects.multus_crd())
    ipam.install(control_plane)
    whereabouts.install(control_plane)
    return control_plane


@pytest.fixture
def fresh_site(migration_cluster, tmp_path_factory):
    """Each call clears the cluster, and makes a Site in it."""
    cluster, made = migration_cluster, []

    def make():
        while made:
            made.pop().close()
        ipam.clear(cluster)
        cluster.request("DELETE", "/api/v1/nodes")
        kinds = ("ippools", "overlappingrangeipreservations", "nodeslicepools")
        paths = [
            "/api/v1/pods",
            DEFINITIONS.path(),
            *(f"/apis/{names.API_VERSION}/{k}" for k in kinds),
        ]
        for path in paths:
            root, _, plural = path.rpartition("/")
            for namespace in {
                e["metadata"]["namespace"] for e in cluster.request("GET", path)["items"]
            }:
                cluster.request(
                    "DELETE", f"{root}/namespaces/{namespace}/{plural}?gracePeriodSeconds=0"
                )
        made.append(Site(cluster, TypedClient(client), tmp_path_factory.mktemp("site")))
        return made[0]

    with Client(Connection(kubeconfig=str(cluster.kubeconfig))) as client:
        yield make
        for each in made:
            each.close()


@pytest.fixture
def site(fresh_site):
    return fresh_site()
