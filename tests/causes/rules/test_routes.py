"""Ingresses, routes, load balancers, webhooks and quotas: each fault, and its healthy look-alike."""

import json
import shlex
from dataclasses import replace

import pytest

from tests.builders import (
    condition,
    crashing,
    ended,
    event,
    finding,
    pod,
    report,
    snapshot,
    thing,
    unscheduled,
    verdicts,
)
from unstall.app.explain import explain
from unstall.model.logs import ContainerLog
from unstall.model.meta import GenericResource, ObjectMeta, Ref
from unstall.model.target import Target

LISTED = ("Pod", "Event", "Service", "Deployment", "DaemonSet", "IngressClass", "ResourceQuota")
LISTED += ("Gateway", "GatewayClass", "PersistentVolumeClaim")
ADDRESS = {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}
WEB = {"labels": {"app": "web"}}
READY = pod("web-1", ready_after=2, metadata=WEB)
NGINX = "registry.k8s.io/ingress-nginx/controller:v1.12.0"


def service(name="web", status=None, age=600, **spec):
    ports = [{"name": "http", "port": 80, "targetPort": 8080}]
    spec = {"selector": WEB["labels"], "ports": ports, **spec}
    return thing("Service", name, age=age, spec=spec, status=status or {})


def ingress(to="web", port=80, *, name="shop", status=ADDRESS, notes=None, age=3600, **spec):
    backend = {
        "service": {"name": to, "port": {"name" if isinstance(port, str) else "number": port}}
    }
    rule = {"host": "shop.example", "http": {"paths": [{"path": "/api", "backend": backend}]}}
    spec = {"ingressClassName": "nginx", "rules": [rule], **spec}
    metadata = {"annotations": notes or {}}
    return thing("Ingress", name, age=age, metadata=metadata, spec=spec, status=status)


def ingress_class(name="nginx", controller="k8s.io/ingress-nginx", default="false"):
    metadata = {"annotations": {"ingressclass.kubernetes.io/is-default-class": default}}
    spec = {"controller": controller}
    return thing("IngressClass", name, namespace="", metadata=metadata, spec=spec)


def controller(image=NGINX, **state):
    return pod("edge", container={"image": image}, **(state or {"ready_after": 2}))


def route(to="web", parent=None, conditions=(), **backend):
    parent = {"name": "edge", **(parent or {})}
    rules = [{"backendRefs": [{"name": to, "port": 80, **backend}]}]
    status = {"parents": [{"parentRef": parent, "conditions": list(conditions)}]}
    return thing("HTTPRoute", "shop", spec={"parentRefs": [parent], "rules": rules}, status=status)


def gateway(status=None):
    spec = {"gatewayClassName": "envoy", "listeners": [{"name": "https", "port": 443}]}
    status = {"conditions": [condition("Programmed", True, 500)]} if status is None else status
    return thing("Gateway", "edge", spec=spec, status=status)


def webhook(to="policy", port=443, **fields):
    called = {"service": {"namespace": "shop", "name": to, "port": port}}
    hook = {"name": "check.example", "clientConfig": called, "rules": [{"resources": ["pods"]}]}
    return thing("ValidatingWebhookConfiguration", "check", namespace="", webhooks=[hook | fields])


def quota(resource, used, hard):
    return thing(
        "ResourceQuota", "cap", status={"hard": {resource: hard}, "used": {resource: used}}
    )


def warning(reason, message, about):
    return event(reason, message, 20, about=about) | {"type": "Warning"}


def only(*evidence, **options):
    return finding(READY, service(), *evidence, covers=LISTED, **options)


def tree(*evidence, **options):
    """Each finding's cause, with the causes that hold it up."""
    found = report(*evidence, covers=LISTED, **options).findings
    causes = {each.id: each.cause for each in found}
    return sorted((each.cause, *(causes[i] for i in each.blocked_by)) for each in found)


def patch_of(found):
    return json.loads(shlex.split(found.fix[0].command)[-1])


def test_a_misspelt_back_end_is_named_with_its_patch():
    found = only(ingress("wbe"))
    assert (found.cause, found.confidence) == ("service/backend-not-found", "certain")
    assert found.summary == (
        "ingress/shop sends shop.example/api to wbe. There is no Service wbe in shop, but there is web."
    )
    path = "/spec/rules/0/http/paths/0/backend/service/name"
    assert patch_of(found)[-1] == {"op": "replace", "path": path, "value": "web"}


@pytest.mark.parametrize(("port", "right"), [(81, {"number": 80}), ("https", {"name": "http"})])
def test_a_port_that_the_service_lacks(port, right):
    found = only(ingress(port=port))
    assert f"has no port {port}" in found.summary
    assert patch_of(found)[-1]["value"] == right


def test_only_ingress_nginx_takes_a_target_port():
    wrong = ingress(port=8080)
    assert only(wrong, ingress_class(controller="traefik.io/x")).confidence == "certain"
    assert only(wrong, ingress_class()).confidence == "possible"
    assert tree(READY, service(), wrong, ingress_class(), controller()) == []


def test_a_dump_without_services_proves_nothing():
    assert verdicts(READY, ingress("gone")) == []
    assert verdicts(READY, service(), ingress("gone")) == ["service/backend-not-found likely"]


def test_routes_that_miss_one_service_are_one_finding():
    found = only(ingress("gone"), ingress("gone", name="admin"), route("gone"), gateway())
    assert len(found.groups) == 3


UNPUBLISHED = {"status": {}}
NO_CLASS = {"status": {}, "ingressClassName": ""}
LEGACY = "kubernetes.io/ingress.class"


@pytest.mark.parametrize(
    "evidence",
    [
        [ingress("redirect", "use-annotation")],
        [ingress(rules=[], defaultBackend={"resource": {"kind": "Bucket", "name": "b"}})],
        [ingress("gone", notes={"nginx.ingress.kubernetes.io/canary-weight": "0"})],
        [ingress("gone", age=5)],
        [ingress(tls=[{"hosts": ["shop.example"]}])],
        [ingress(ingressClassName="unlisted")],
        [ingress(**NO_CLASS, notes={LEGACY: "gce"})],
        [ingress(**NO_CLASS, notes={LEGACY: "nginx"}), controller()],
        [ingress(**NO_CLASS), controller("docker.io/traefik:v3")],
        [ingress(**NO_CLASS), ingress_class(default="true"), controller()],
        [ingress(**UNPUBLISHED), ingress_class(), controller()],
        [ingress(**UNPUBLISHED), ingress_class(controller="example.com/own")],
        [ingress(**NO_CLASS, notes={LEGACY: "internal"}), ingress_class(), controller()],
        [
            ingress(**UNPUBLISHED),
            ingress_class(),
            controller(),
            warning("BadConfig", "x", "Ingress/shop"),
        ],
        [route("gone", weight=0), gateway()],
        [route("gone", kind="ServiceImport", group="multicluster.x-k8s.io"), gateway()],
        [route(parent={"kind": "Service", "name": "web"})],
        [service("lb", type="LoadBalancer", externalIPs=["192.0.2.7"])],
        [service("lb", type="LoadBalancer", age=5)],
        [service("lb", ADDRESS, type="LoadBalancer"), warning("Old", "x", "Service/lb")],
        [
            service("lb", type="LoadBalancer", age=120),
            event("EnsuringLoadBalancer", "Ensuring load balancer", 119, about="Service/lb"),
        ],
        [webhook(failurePolicy="Ignore")],
        [webhook(rules=[])],
        [webhook(clientConfig={"url": "https://policy.example"})],
        [webhook("web", 80)],
        [quota("services", "1", "1")],
    ],
)
def test_healthy_look_alikes(evidence):
    assert tree(READY, service(), *evidence) == []


def test_an_ingress_is_shown_under_the_root_behind_its_service():
    stuck = unscheduled("0/1 nodes are available: 1 Insufficient cpu.", metadata=WEB)
    root = "scheduling/insufficient-resources"
    assert tree(stuck, service(), ingress()) == [(root,), ("service/backend-down", root)]


@pytest.mark.parametrize("user", [ingress(), route(), webhook("web", 80)])
def test_an_idle_service_counts_once_something_needs_it(user):
    assert tree(service(), gateway()) == []
    root = "service/selects-no-pod"
    assert tree(service(), gateway(), user) == [("service/backend-down", root), (root,)]


def test_a_target_covers_the_pods_behind_it_and_no_others():
    stuck = unscheduled("0/1 nodes are available: 1 Insufficient cpu.")
    target = Target(kind="Ingress", name="shop", namespace="shop")
    assert tree(READY, stuck, service(), ingress(), target=target) == []
    stuck["metadata"] |= WEB
    assert len(tree(READY, stuck, service(), ingress(), target=target)) == 1


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (
            ingress(status={}, ingressClassName="ngnix"),
            "ngnix, which does not exist. There is nginx.",
        ),
        (
            ingress(**NO_CLASS, notes={LEGACY: "ngnix"}),
            "ngnix, which does not exist. There is nginx.",
        ),
        (ingress(**NO_CLASS), "none of the cluster's is the default: it has nginx."),
    ],
)
def test_a_class_that_is_missing(given, said):
    found = only(given, ingress_class(), controller())
    assert found.cause == "service/class-not-found"
    assert found.summary.endswith(said)
    assert patch_of(found)["spec"] == {"ingressClassName": "nginx"}


def test_a_class_whose_controller_is_not_installed():
    evidence = (ingress(status={}), ingress_class())
    assert "no workload runs ingress-nginx" in only(*evidence).summary
    assert verdicts(READY, service(), *evidence) == []


@pytest.mark.parametrize(("status", "cause"), [({}, "no-address"), (ADDRESS, "backend-down")])
def test_a_failing_controller_holds_up_its_ingresses(status, cause):
    broken = controller(state={"waiting": {"reason": "InvalidImageName"}})
    (root,), victim = tree(READY, service(), ingress(status=status), ingress_class(), broken)
    assert victim == (f"service/{cause}", root)


def test_an_ingress_without_the_address_that_its_peers_have():
    found = only(ingress(status={}), ingress(name="other"), ingress_class(), controller())
    assert "though other in shop of the same class has one" in found.summary


def test_a_dump_with_a_secret_of_nearly_that_name():
    secret = GenericResource("Secret", ObjectMeta("shop-tls", "shop"))
    assert tree(READY, service(), ingress(tls=[{"secretName": "shop-tls"}]), secret) == []
    assert tree(READY, service(), ingress(tls=[{"secretName": "other"}]), secret) == []
    assert "There is shop-tls." in only(ingress(tls=[{"secretName": "shoptls"}]), secret).summary


@pytest.mark.parametrize(
    ("reason", "message", "advice"),
    [
        ("AllocationFailed", 'Failed to allocate IP for "shop/lb": no available IPs', "pool"),
        (
            "FailedBuildModel",
            "Failed build model due to unable to resolve at least one subnet",
            "Tag",
        ),
        (
            "SyncLoadBalancerFailed",
            "Error syncing load balancer: Quota 'X' exceeded. Limit: 8",
            "quota",
        ),
        ("Unheard", "the rack is on fire", "Correct what its controller reports"),
    ],
)
def test_a_load_balancers_warning_is_quoted(reason, message, advice):
    found = only(service("lb", type="LoadBalancer"), warning(reason, message, "Service/lb"))
    assert found.cause == "service/no-address"
    assert found.summary.startswith("service/lb has no address")
    assert message[-12:] in found.summary
    assert advice in found.fix[0].text


def test_load_balancers_that_nobody_serves_are_one_finding_for_each_class():
    pending = [service(name, type="LoadBalancer") for name in ("a", "b")]
    assert "no controller for Services of the type LoadBalancer" in only(*pending).summary
    odd = service("c", type="LoadBalancer", loadBalancerClass="example.com/lb")
    found = only(odd, service("d", ADDRESS, type="LoadBalancer"))
    assert found.summary.endswith("loadBalancerClass example.com/lb. Those with no class get one.")


@pytest.mark.parametrize(
    ("parent", "said"),
    [
        ({"name": "egde"}, "the Gateway egde, which does not exist in shop. There is edge."),
        ({"namespace": "infra"}, "does not exist in infra. There is one in shop."),
        ({"sectionName": "http"}, "listener http of the Gateway edge, which has only https (443)."),
    ],
)
def test_a_parent_that_is_missing(parent, said):
    found = only(route(parent=parent), gateway())
    assert found.cause == "service/gateway-not-found"
    assert found.summary.endswith(said)


def test_a_routes_condition_is_quoted_unless_it_repeats_a_fault():
    refused = condition("ResolvedRefs", False, 99, reason="RefNotPermitted", message="No grant")
    found = only(route(conditions=[refused]), gateway())
    assert "ResolvedRefs=False (RefNotPermitted) at the Gateway edge: “No grant”" in found.summary
    assert "ReferenceGrant" in found.fix[0].text
    repeated = refused | {"reason": "BackendNotFound"}
    assert (
        only(route("gone", conditions=[repeated]), gateway()).cause == "service/backend-not-found"
    )


def test_a_gateway_without_its_class_holds_up_its_routes():
    root = "service/class-not-found"
    assert tree(READY, service(), route(), gateway({})) == [("service/backend-down", root), (root,)]


def test_a_failing_listener_holds_up_only_its_own_routes():
    conflict = condition("Conflicted", True, 99, reason="HostnameConflict")
    status = {
        "conditions": [condition("Programmed", True, 99)],
        "listeners": [{"name": "https", "conditions": [conflict]}],
    }
    edge = gateway(status)
    edge["spec"]["listeners"].append({"name": "http", "port": 80})
    assert len(tree(READY, service(), edge, route())) == 1
    assert len(tree(READY, service(), edge, route(parent={"sectionName": "https"}))) == 2


def test_a_webhook_without_its_service_is_the_root_of_the_pods_that_it_refuses():
    assert "check.example refuses changes to pods" in only(webhook()).summary
    message = (
        'Error creating: Internal error occurred: failed calling webhook "check.example": failed to '
        'call webhook: Post "https://policy.shop.svc:443/?timeout=10s": service "policy" not found'
    )
    refused = thing("ReplicaSet", "api", spec={"replicas": 1}, status={"replicas": 0})
    told = warning("FailedCreate", message, "ReplicaSet/api")
    root = "service/webhook-not-found"
    assert tree(webhook(), refused, told) == [("admission/webhook-unreachable", root), (root,)]


def test_a_service_that_is_needed_and_has_no_room_in_the_quota():
    found = only(ingress("cart"), quota("services", "1", "1"))
    assert found.cause == "service/quota-exceeded"
    assert found.summary.endswith(
        "The ResourceQuota cap has no room for it: 1 of 1 services are used."
    )
    for other in (quota("services", "1", "2"), quota("services.nodeports", "0", "0")):
        assert only(ingress("cart"), other).cause == "service/backend-not-found"


def test_a_claim_that_is_needed_and_has_no_room_in_the_quota():
    volumes = [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]
    said = '0/1 nodes are available: persistentvolumeclaim "data" not found.'
    found = only(
        unscheduled(said, spec={"volumes": volumes}), quota("requests.storage", "1024Mi", "1Gi")
    )
    assert "cap has no room for it: 1024Mi of 1Gi requests.storage" in found.summary
    assert "edit resourcequota cap" in found.fix[0].command


REFUSAL = (
    '{} "cart" is forbidden: exceeded quota: cap, requested: {kind}=1, used: {kind}=2, '
    "limited: {kind}=2"
)


@pytest.mark.parametrize("resource", ["services.loadbalancers", "services.nodeports"])
def test_a_quota_on_one_type_of_service_is_blamed_only_with_an_error_that_shows_the_type(resource):
    full, message = quota(resource, "2", "2"), REFUSAL.format("services", kind=resource)
    assert only(ingress("cart"), full).cause == "service/backend-not-found"
    for told in (message, warning("ReconcileFailed", message, "Database/cart")):
        assert only(ingress("cart"), full, told).cause == "service/quota-exceeded"
    other = message.replace("cart", "till")
    assert only(ingress("cart"), full, other).cause == "service/backend-not-found"
    assert (
        only(ingress("cart"), quota("count/services", "2", "2")).cause == "service/quota-exceeded"
    )


@pytest.mark.parametrize(
    ("kind", "noun"), [("services", "Service"), ("persistentvolumeclaims", "claim")]
)
def test_a_refusal_in_a_paste_or_in_an_operators_event(kind, noun):
    message = REFUSAL.format(kind, kind=kind)
    said = (
        f"The ResourceQuota cap refuses the {noun} cart for {kind}: it needs 1, and 2 of 2 is used."
    )
    pasted = f'Error from server (Forbidden): error when creating "cart.yaml": {message}'
    assert finding(pasted).summary == said
    told = warning("ReconcileFailed", message, "Database/cart")
    assert only(told).summary == said
    made = service("cart") if kind == "services" else thing("PersistentVolumeClaim", "cart")
    assert tree(READY, service(), told, made) == []


def test_a_webhook_and_the_pods_that_it_refuses_share_the_root_behind_its_service():
    message = (
        'failed calling webhook "check.example": Post "https://web.shop.svc:80/": no endpoints'
    )
    refused = thing("ReplicaSet", "api", spec={"replicas": 1}, status={"replicas": 0})
    told = warning("FailedCreate", message, "ReplicaSet/api")
    root = "service/selects-no-pod"
    assert tree(service(), webhook("web", 80), refused, told) == [
        ("admission/webhook-unreachable", root),
        ("service/backend-down", root),
        (root,),
    ]


def test_an_event_of_cert_manager_does_not_hide_a_missing_class():
    issued = event("CreateCertificate", "Created", 20, about="Ingress/shop")
    assert only(ingress(status={}), issued).cause == "service/class-not-found"


def test_a_controller_that_is_scaled_to_zero_holds_up_an_ingress_with_an_old_address():
    labels = {"app": "edge"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"image": NGINX}]}}
    stopped = thing("Deployment", "edge", spec={"replicas": 0, "template": template})
    root = "rollout/scaled-to-zero"
    assert tree(READY, service(), ingress(), stopped) == [(root,), ("service/backend-down", root)]


def test_a_load_balancer_of_k3s_is_held_up_by_its_pod():
    mark = "svccontroller.k3s.cattle.io/svc"
    labels = {"labels": {f"{mark}name": "lb", f"{mark}namespace": "shop"}}
    daemons = thing(
        "DaemonSet",
        "svclb",
        metadata=labels,
        status={"desiredNumberScheduled": 1, "currentNumberScheduled": 1},
    )
    taken = "0/1 nodes are available: 1 node(s) didn't have free ports for the requested pod ports."
    stuck = unscheduled(taken, owner="DaemonSet/svclb")
    (root,), victim = tree(READY, service("lb", type="LoadBalancer"), daemons, stuck)
    assert victim == ("service/no-address", root)


def test_a_client_of_a_service_that_a_quota_has_no_room_for():
    env = [{"name": "CART_URL", "value": "http://cart.shop.svc:80"}]
    client = pod("till", ready_after=2, container={"env": env})
    full, root = quota("services", "1", "1"), "service/quota-exceeded"
    assert only(client, full).cause == root
    said = ("fatal: dial tcp: lookup cart on 10.96.0.10:53: no such host",)
    crash = (crashing(ended(1)), ContainerLog("shop", "app", "app", said, previous=True))
    assert tree(READY, service(), full, *crash) == [("container/app-crash", root), (root,)]


@pytest.mark.parametrize(
    ("age", "said"), [(60, None), (3600, "cert-manager is to make it with the issuer acme.")]
)
def test_cert_manager_has_time_to_make_a_secret(age, said):
    notes = {"cert-manager.io/cluster-issuer": "acme"}
    seen = snapshot(READY, service(), ingress(age=age, notes=notes, tls=[{"secretName": "tls"}]))
    found = explain(replace(seen, absent=frozenset({Ref("Secret", "shop", "tls")}))).findings
    assert [each.summary.partition(". ")[2] for each in found] == ([said] if said else [])


def test_what_is_switched_off_or_only_redirects_needs_no_service():
    redirect = {"nginx.ingress.kubernetes.io/permanent-redirect": "https://new.example.com"}
    never = {"matchLabels": {"istio.io/deactivated": "never-match"}}
    idle = (ingress("placeholder", notes=redirect), webhook(objectSelector=never))
    assert not report(*idle, service(), READY, covers=LISTED).findings
