"""Routes, load balancers, webhooks and quotas on a real API server, and in a dump of it."""

import base64
import json
import shlex

import pytest

from tests.command import unstall, why
from tests.lab.cluster import LabError, wait_for
from tests.lab.objects import crd, event, pod, ready, resource, workload
from tests.lab.roles import documented, reading
from unstall.app.live import read_cluster
from unstall.kube.config import Connection
from unstall.kube.transport import Transport
from unstall.model.meta import ObjectMeta, Ref
from unstall.model.target import Target

NETWORKING, GATEWAYS = "networking.k8s.io/v1", "gateway.networking.k8s.io"
ADDRESS = {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}
KEY = "an-unguessable-private-key"
ENCODED = base64.b64encode(KEY.encode()).decode()


@pytest.fixture(scope="module")
def cluster(new_control_plane):
    with new_control_plane(controllers=True) as cluster:
        kinds = [
            crd(GATEWAYS, "v1", "HTTPRoute", "httproutes"),
            crd(GATEWAYS, "v1", "Gateway", "gateways"),
            crd(GATEWAYS, "v1", "GatewayClass", "gatewayclasses", scope="Cluster"),
        ]
        for each in kinds:
            each["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved"}
        cluster.define(*kinds)
        spec = {"controller": "example.com/edge"}
        cluster.create(resource(NETWORKING, "IngressClass", None, "edge", spec=spec))
        yield cluster


@pytest.fixture
def ns(cluster):
    """A namespace with a ready pod behind the Service `web`."""
    name = cluster.namespace()
    cluster.create(pod(name, "web", metadata={"labels": {"app": "web"}}, status=ready()))
    cluster.create(service(name, "web"))
    return name


def service(ns, name, app="web", **spec):
    spec = {"selector": {"app": app}, "ports": [{"port": 80}], **spec}
    return resource("v1", "Service", ns, name, spec=spec)


def ingress(ns, name, to="web", *, secrets=(), status=ADDRESS, class_name="edge"):
    spec = {
        "ingressClassName": class_name,
        "defaultBackend": {"service": {"name": to, "port": {"number": 80}}},
        "tls": [{"secretName": each} for each in secrets],
    }
    return resource(NETWORKING, "Ingress", ns, name, spec=spec, status=status)


def live(cluster, *arguments, user=None):
    return why("--kubeconfig", user or cluster.kubeconfig, "--slow", "0s", *arguments)


def tree(result):
    """Each finding's first object and cause, with the causes that hold it up."""
    found = [each for each in result.json["findings"] if each["active"]]
    causes = {each["id"]: each["cause"] for each in found}
    return sorted(
        (each["objects"][0]["name"], each["cause"], *(causes[i] for i in each["blockedBy"]))
        for each in found
    )


def test_only_a_secrets_metadata_is_sent_and_only_its_labels_are_kept(cluster, ns, monkeypatch):
    def secret(name):
        labels = {"labels": {"team": "shop"}}
        return resource("v1", "Secret", ns, name, metadata=labels, data={"tls.key": ENCODED})

    cluster.create(secret("created"))
    cluster.kubectl("apply", "-f", "-", stdin=json.dumps(secret("applied")))
    cluster.create(ingress(ns, "shop", secrets=["created", "applied", "absent"]))
    answers, send = {}, Transport.send

    def overhear(self, method, path, *arguments, **options):
        response = send(self, method, path, *arguments, **options)
        if "/secrets" in path:
            answers[path.rpartition("/")[2]] = response.data.decode()
        return response

    monkeypatch.setattr(Transport, "send", overhear)
    with cluster.audit() as entries:
        connection = Connection(kubeconfig=str(cluster.kubeconfig))
        snapshot, _ = read_cluster(connection, Target(namespace=ns), slow=0)
    assert {e["verb"] for e in entries if e["objectRef"]["resource"] == "secrets"} == {"get"}
    assert sorted(answers) == ["absent", "applied", "created"]
    for name in ("created", "applied"):
        assert json.loads(answers[name]).keys() == {"apiVersion", "kind", "metadata"}
        kept = snapshot.generic[Ref("Secret", ns, name)].metadata
        assert kept == ObjectMeta(name, ns, labels={"team": "shop"})
    assert ENCODED not in answers["created"]
    assert ENCODED in answers["applied"]  # kubectl's copy, in an annotation
    assert ENCODED not in repr(snapshot)
    for form in ("text", "json", "html"):
        out = unstall(
            "why", "--kubeconfig", cluster.kubeconfig, "-n", ns, "ing/shop", "-o", form
        ).out
        assert "needs the TLS Secret absent" in out
        assert ENCODED not in out


def test_without_the_right_to_secrets_the_answer_is_clear(cluster, ns):
    cluster.create(ingress(ns, "shop", secrets=[f"tls-{n}" for n in range(20)]))
    usual = documented("ClusterRole")
    with cluster.audit() as entries:
        result = live(cluster, "-n", ns, user=cluster.user(usual))
    assert result.status == 0
    assert [each["what"] for each in result.json["unread"]] == ["the metadata of TLS secrets"]
    assert sum("/secrets/" in each["requestURI"] for each in entries) == 8
    fuller = cluster.user([*documented("ClusterRole", "unstall-tls"), *usual])
    assert live(cluster, "-n", ns, user=fuller).causes == ["service/tls-secret-missing"] * 20


def test_an_ingress_does_not_pass_while_its_services_are_unread(cluster, ns):
    cluster.create(ingress(ns, "shop", "gone"))
    kinds = ("pods", "events", "deployments", "replicasets", "statefulsets", "daemonsets")
    user = cluster.user(reading(*kinds, "jobs", "cronjobs", "ingresses"))
    assert live(cluster, "-n", ns, "ingress/shop", user=user).status == 3


def test_the_printed_patch_mends_a_back_end(cluster, ns):
    cluster.create(ingress(ns, "shop", "wbe"))
    [found] = live(cluster, "-n", ns, "ingress/shop").json["findings"]
    words = shlex.split(found["fix"][0]["command"])
    cluster.kubectl(*words[words.index("-n") :])
    assert live(cluster, "-n", ns, "ingress/shop").status == 0


def test_a_quota_refuses_a_service_and_a_claim(cluster, ns):
    hard = {"services": "1", "requests.storage": "1Gi"}
    [quota] = cluster.create(resource("v1", "ResourceQuota", ns, "cap", spec={"hard": hard}))
    wait_for(lambda: cluster.get(quota)["status"].get("used"), "the quota to be counted")
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "5Gi"}}}
    templates = [{"metadata": {"name": "data"}, "spec": claim}]
    cluster.create(workload("StatefulSet", ns, "db", volumeClaimTemplates=templates))
    cluster.create(ingress(ns, "shop", "cart"))
    wait_for(lambda: len(live(cluster, "-n", ns).causes) == 2, "the claim to be refused")
    said = {f["cause"]: f["summary"] for f in live(cluster, "-n", ns).json["findings"]}
    assert "1 of 1 services are used" in said["service/quota-exceeded"]
    assert said["admission/quota-exceeded"] == (
        "The ResourceQuota cap refuses the claim data-db-0 for requests.storage: it needs 5Gi, "
        "and 0 of 1Gi is used."
    )


def test_a_webhook_that_was_left_behind_is_one_tree(cluster, ns):
    hook = {
        "name": "check.example.com",
        "clientConfig": {"service": {"namespace": ns, "name": "policy"}},
        "rules": [
            {
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "operations": ["CREATE"],
                "resources": ["pods"],
            }
        ],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    kind, root = "ValidatingWebhookConfiguration", "service/webhook-not-found"
    cluster.create(resource("admissionregistration.k8s.io/v1", kind, None, "left", webhooks=[hook]))
    assert ("left", root) in tree(live(cluster, "-A"))

    def is_refused():
        try:
            cluster.request("POST", f"/api/v1/namespaces/{ns}/pods?dryRun=All", pod(ns, "probe"))
        except LabError as error:
            return "failed calling webhook" in str(error)
        return False

    wait_for(is_refused, "the webhook to be called")
    cluster.create(workload("ReplicaSet", ns, "api"))
    expected = [("api", "admission/webhook-unreachable", root), ("left", root)]
    wait_for(lambda: tree(live(cluster, "-n", ns)) == expected, "the pod to be refused")


def test_every_source_gives_the_same_tree(cluster, ns, tmp_path):
    listeners = [{"name": "http", "port": 80}]
    to_web = [{"backendRefs": [{"name": "web", "port": 80}]}]
    version = f"{GATEWAYS}/v1"
    balancer, *_ = cluster.create(
        service(ns, "public", type="LoadBalancer"),
        service(ns, "idle", app="nothing"),
        ingress(ns, "fine"),
        ingress(ns, "empty", "idle"),
        ingress(ns, "misspelt", "wbe"),
        ingress(ns, "unclassed", status=None, class_name="egde"),
        resource(
            version, "Gateway", ns, "door", spec={"gatewayClassName": "x", "listeners": listeners}
        ),
        resource(
            version, "HTTPRoute", ns, "in", spec={"parentRefs": [{"name": "door"}], "rules": to_web}
        ),
    )
    cluster.create(event(balancer, "AllocationFailed", "no available IPs"))
    expected = [
        ("door", "service/class-not-found"),
        ("empty", "service/backend-down", "service/selects-no-pod"),
        ("idle", "service/selects-no-pod"),
        ("in", "service/backend-down", "service/class-not-found"),
        ("misspelt", "service/backend-not-found"),
        ("public", "service/no-address"),
        ("unclassed", "service/class-not-found"),
    ]
    assert tree(live(cluster, "-n", ns)) == expected
    assert tree(live(cluster, "-n", ns, "httproute/in")) == [expected[0], expected[3]]
    assert tree(live(cluster, "-n", ns, "gateway/door")) == expected[:1]
    assert tree(live(cluster, "-n", ns, "ingress/empty")) == expected[1:3]
    assert live(cluster, "-n", ns, "ingress/fine").status == 0

    listings = {  # as troubleshoot names them
        f"pods/{ns}": f"/api/v1/namespaces/{ns}/pods",
        f"events/{ns}": f"/api/v1/namespaces/{ns}/events",
        f"services/{ns}": f"/api/v1/namespaces/{ns}/services",
        f"ingress/{ns}": f"/apis/{NETWORKING}/namespaces/{ns}/ingresses",
        "ingress-classes": f"/apis/{NETWORKING}/ingressclasses",
        f"custom-resources/httproutes.{GATEWAYS}/{ns}": f"/apis/{version}/namespaces/{ns}/httproutes",
        f"custom-resources/gateways.{GATEWAYS}/{ns}": f"/apis/{version}/namespaces/{ns}/gateways",
    }
    for name, path in listings.items():
        file = tmp_path / "cluster-resources" / f"{name}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(cluster.request("GET", path)))
    kinds = "pods,events,services,endpointslices,ingresses,ingressclasses,httproutes,gateways"
    dump = cluster.kubectl("get", kinds, "-n", ns, "-o", "json").encode()
    # Neither shows that there is no GatewayClass, only that no controller has answered.
    expected[0] = ("door", "service/no-address")
    expected[3] = ("in", "service/backend-down", "service/no-address")
    assert tree(why("-f", tmp_path, "--slow", "0s")) == expected
    assert tree(why("-f", "-", "--slow", "0s", stdin=dump)) == expected
