"""Each manifest must be refused by both Kubernetes and us, or mean the same to both."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.lab.cluster import LabError
from tests.sources.manifests.writing import WEB, planned
from unstall.model.errors import InputError
from unstall.sources import decode
from unstall.systems import quantities

_COUNTS = ["010", "0o10", "0x10", "0b11", "1e3", "1_0", "08", "+2", "2.0", "2.5", "1:30", '"3"']
_FLAGS = ["yes", "on", "Y", "OFF", "yEs", '"true"', "1", "~"]
_LABELS = ["2024-01-02", "no", "1.10", "1.2.3", "!!str 1", "'on'", "0x", "1e3", ".inf"]
_CPUS = ["0.5", "1e3", "010", "1.5Gi", "1mi", "1K", "-1", "true", "'.5'"]
_EDITS = [
    *(("replicas: 3", f"replicas: {each}") for each in _COUNTS),
    *(("false", each) for each in _FLAGS),
    *(("app: web\n", f"app: web\n        tier: {each}\n") for each in _LABELS),
    *(("100m", each) for each in _CPUS),
    ("app: web\n", "app: web\n        on: a\n        010: b\n"),
    ("replicas: 3", "replicas: 3\n  replicas: 4"),
    ("replicas: 3", "replicas: 3\n  <<: {replicas: 4}"),
    ("replicas: 3", "<<: {replicas: 4}\n  replicas: 3"),
    ("replicas: 3", "<<: [{replicas: 4}, {replicas: 5}]"),
    ("replicas: 3", "minReadySeconds: &n 7\n  replicas: *n"),
    ("image: web:1", "image: web:1\n          env: [{name: A, value: 1}]"),
    ("replicas: 3", "strategy: {rollingUpdate: {maxSurge: '2'}}"),
    ("name: web", "name: Web"),
]


def _meaning(workload):
    template = workload.template
    cpu = quantities.parse(template.spec.containers[0].resources.requests["cpu"])
    return workload.spec.replicas, template.metadata.labels, template.spec.host_network, cpu


def _ours(text):
    try:
        return _meaning(planned(text))
    except InputError:
        return "refused"


def test_manifests_mean_to_us_what_they_mean_to_kubernetes(control_plane):
    flags = ["-n", control_plane.namespace(), "--dry-run=server", "--validate=false", "-o", "json"]

    def theirs(text):
        try:
            answer = control_plane.kubectl("create", *flags, "-f", "-", stdin=text)
        except LabError:
            return "refused"
        return _meaning(decode.to_record("Deployment", json.loads(answer)))

    texts = {new: WEB.replace(old, new) for old, new in _EDITS}
    with ThreadPoolExecutor(4) as pool:
        expected = dict(zip(texts, pool.map(theirs, texts.values()), strict=True))
    assert expected["replicas: 010"][0] == 8
    assert {edit: _ours(text) for edit, text in texts.items()} == expected
