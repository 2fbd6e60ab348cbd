"""Puts set-ups before the real controller, and keeps what it wrote before and after each change."""

import base64
import gzip
import time
from collections import defaultdict

from tests.fleet.upstream.setups import Setup
from tests.lab import fleet
from tests.lab.cluster import wait_for
from unstall.model.remedies import LANE_ANNOTATION

_QUIET = 4  # seconds without a write, after which Fleet has nothing left to do
_KEPT = ("name", "namespace", "labels", "finalizers")


def create(lab, setups):
    objects = [each for setup in setups for each in setup.objects]
    # Fleet queues no Bundle for a later group or mapping.
    for kinds in (
        ("Namespace",),
        ("Cluster", "ClusterGroup", "BundleNamespaceMapping", "Secret"),
        ("Bundle",),
    ):
        lab.create(*(each for each in objects if each["kind"] in kinds))


def restore(lab, records):
    """Recorded set-ups, with the BundleDeployments that Fleet had made before their change."""
    create(lab, [Setup(each["name"], each["objects"], each["change"]) for each in records])
    head = {"apiVersion": "fleet.cattle.io/v1alpha1", "kind": "BundleDeployment"}
    earlier = (each for record in records for each in record["before"].values())
    lab.create(*(head | {key: each[key] for key in ("metadata", "spec")} for each in earlier))


def settle(lab):
    """Waits until none of Fleet's objects changes any more."""

    def versions():
        kinds = ("bundles", "bundledeployments", "clusters", "contents")
        items = (each for kind in kinds for each in _every(lab, kind))
        return sorted(each["metadata"]["resourceVersion"] for each in items)

    def is_quiet():
        before = versions()
        time.sleep(_QUIET)
        return versions() == before

    wait_for(is_quiet, "Fleet to settle", timeout=1800)


def written(lab, *, only_ours=False):
    """By the cluster's namespace and then by name: each BundleDeployment, with its values and contents."""
    contents = {each["metadata"]["name"]: each for each in _every(lab, "contents")}
    secrets = lab.request("GET", "/api/v1/secrets")["items"]
    values = {(each["metadata"]["namespace"], each["metadata"]["name"]): each for each in secrets}
    found = defaultdict(dict)
    for each in _every(lab, "bundledeployments"):
        metadata, spec = each["metadata"], each["spec"]
        if only_ours and LANE_ANNOTATION not in metadata.get("annotations", {}):
            continue
        place = metadata["namespace"], metadata["name"]
        # When only the options change, 0.10.6 deletes the Content, until its next pass.
        content = contents.get(spec["stagedDeploymentID"].partition(":")[0])
        found[place[0]][place[1]] = {
            "metadata": {key: metadata[key] for key in _KEPT},
            "spec": spec,
            "secret": {key: values[place][key] for key in ("type", "data")}
            if "valuesHash" in spec
            else None,
            "content": content and unpacked(content),
        }
    return found


def unpacked(content):
    return [content["sha256sum"], gzip.decompress(base64.b64decode(content["content"])).decode()]


def bundles(lab):
    """By namespace, as the API server now has them."""
    found = defaultdict(list)
    for each in _every(lab, "bundles"):
        found[each["metadata"]["namespace"]].append(each)
    return found


def _every(lab, plural):
    return lab.request("GET", f"{fleet.API}/{plural}")["items"]
