"""A Service that leads nowhere is a finding if it is in use or plainly wrong, and else is idle."""

import pytest

from tests.builders import event, thing
from tests.causes.wiring import crashes, deployment, findings, links, log, service, up
from unstall.model.target import Target

ASKED = Target(kind="Service", name="web")
USER = up("user", env={"WEB_URL": "http://web"})
HTTP = {"ports": [{"name": "http", "containerPort": 8080}]}


def causes(*evidence, **options):
    return [f"{each.cause} {each.confidence}" for each in findings(*evidence, **options).values()]


@pytest.mark.parametrize(
    ("selector", "name", "labels", "has"),
    [
        ({"app": "frontend"}, "web", {"app": "web"}, "app=web"),
        ({"app": "store-front"}, "shop", {"app": "storefront"}, "app=storefront"),
        ({"app": "shop"}, "shop", {"app.kubernetes.io/name": "shop"}, "app.kubernetes.io/name=shop"),
        ({"app": "shop", "version": "v1"}, "shop", {"app": "shop", "version": "v2"}, "version=v2"),
    ],
)  # fmt: skip
def test_a_near_miss_is_plain_and_is_named(selector, name, labels, has):
    pods = up(name, labels=labels, container=HTTP)
    found = findings(service("web", [(80, 8080)], selector=selector), pods)["web"]
    assert found.summary.endswith(f", and deployment/{name} has {has}.")
    right = ",".join(f"{key}={value}" for key, value in labels.items())
    assert found.fix[0].command == f"kubectl -n shop set selector service web {right}"


BLUE = {"app": "shop", "track": "blue"}
SCALER = {"spec": {"scaleTargetRef": {"kind": "Deployment", "name": "web"}}}
IDLE = {
    "left over": [service("web"), up("other")],
    "a preview": [
        service("web", [8080], selector=BLUE | {"track": "green"}),
        service("shop", [8080], selector=BLUE),
        up("shop", labels=BLUE, container=HTTP),
    ],
    "a part that is off": [service("a-ruler", [8080], selector={"app": "a", "part": "ruler"}), up("a-store", labels={"app": "a", "part": "store"}, container=HTTP)],
    "a feature that is off": [service("web", [(80, "http"), (81, "grpc")]), up("web", container={"ports": [*HTTP["ports"], {"name": "gossip", "containerPort": 7946}]})],
    "a scrape target": [service("web", selector={"k8s-app": "proxy"}, clusterIP="None"), up("proxy", labels={"component": "proxy"})],
    "no replica yet": [service("web", [8080], selector={"app": "web", "role": "replica"}), up("web", labels={"app": "web", "role": "master"}, container=HTTP)],
    "scaled to zero": [service("web"), deployment("web", 0)],
    "backed by hand": [service("web", selector={})],
    "metrics that are off": [service("web", [{"name": "metrics", "port": 9090, "targetPort": "metrics"}]), up("web", container=HTTP)],
}  # fmt: skip
WORKING = {
    "undeclared ports": [service("web", [(80, 9000)]), up("web")],
    "a port for metrics alone": [service("web"), up("web", container={"ports": [{"name": "metrics", "containerPort": 9090}]})],
    "a port in an argument": [service("web", [9000]), up("web", container=HTTP | {"args": ["--port=9000"]})],
    "a port that is probed": [service("web", [9000]), up("web", container=HTTP | {"readinessProbe": {"tcpSocket": {"port": 9000}}})],
    "a port for probes alone": [service("web", [9443]), up("web", container={"readinessProbe": {"tcpSocket": {"port": 8081}}})],
    "a sidecar's port alone": [service("web"), up("web", spec={"containers": [{"name": "app"}, {"name": "sql", "ports": [{"containerPort": 5432}]}]})],
    "a log that names another port": [service("web", [8080]), up("web", container=HTTP), log(up("web"), "listening on :9090")],
    "a port in the log": [service("web", [9000]), up("web", container=HTTP), log(up("web"), "listening on :9000")],
    "headless": [service("web", [1], clusterIP="None"), up("web", container=HTTP)],
    "an alias": [service("web", selector={}, externalName="web.example.com")],
    "Knative": [service("web", metadata={"labels": {"serving.knative.dev/revision": "a"}}), deployment("web", 0)],
    "KEDA": [service("web"), deployment("web", 0), thing("ScaledObject", "s", **SCALER) | {"apiVersion": "keda.sh/v1alpha1"}],
    "KEDA's autoscaler": [service("web"), deployment("web", 0), thing("HorizontalPodAutoscaler", "keda-hpa-s", **SCALER) | {"apiVersion": "autoscaling/v2"}],
}  # fmt: skip


@pytest.mark.parametrize("evidence", [*IDLE.values(), *WORKING.values()], ids=[*IDLE, *WORKING])
def test_idle_is_not_broken(evidence):
    assert causes(evidence) == causes(evidence, covers=()) == []


@pytest.mark.parametrize("evidence", WORKING.values(), ids=WORKING)
def test_what_works_is_no_finding_even_if_it_is_asked_about(evidence):
    assert causes(evidence, target=ASKED) == []


@pytest.mark.parametrize(
    ("idle", "cause"),
    [("left over", "selects-no-pod likely"), ("scaled to zero", "scaled-to-zero certain")],
)
def test_an_idle_service_counts_once_it_is_needed_or_asked_about(idle, cause):
    assert causes(IDLE[idle], USER) == causes(IDLE[idle], target=ASKED) == [f"service/{cause}"]
    assert (
        "the variable WEB_URL of deployment/user" in findings(IDLE[idle], USER)["web"].evidence[0]
    )
    client = crashes("client", "FATAL dial tcp web:80: connect: connection refused")
    assert links(IDLE[idle], client) == {"web": [], "client": ["web"]}


def test_a_pod_that_only_old_events_name_is_not_behind_a_service():
    gone = event("Started", "Started container app", 500, about="Pod/web-57847f677f-8lf4m")
    found = causes(IDLE["scaled to zero"], gone, target=ASKED, covers=())
    assert found == ["service/scaled-to-zero likely"]


def test_a_service_without_a_selector_counts_only_if_it_has_no_endpoints():
    label = {"labels": {"kubernetes.io/service-name": "web"}}
    by_hand = thing("EndpointSlice", "a", metadata=label, endpoints=[{"addresses": ["192.0.2.9"]}])
    by_hand["apiVersion"] = "discovery.k8s.io/v1"
    options = {"target": ASKED, "covers": ["EndpointSlice"]}
    assert causes(IDLE["backed by hand"], by_hand, **options) == []
    assert causes(IDLE["backed by hand"], **options) == ["service/no-endpoints likely"]


@pytest.mark.parametrize(
    ("port", "verdict", "but", "right"),
    [
        ((80, "web"), "certain", "no container has a port of that name, only http (8080)", "8080"),
        ((80, 80), "possible", "its pods serve 8080", "8080"),
        ({"port": 80, "targetPort": 8080, "protocol": "UDP"}, "likely", "its pods serve that over TCP", "TCP"),
    ],
)  # fmt: skip
def test_a_port_that_no_container_serves(port, verdict, but, right):
    found = findings(service("web", [port]), up("web", container=HTTP))["web"]
    assert (found.cause, found.confidence) == ("service/target-port", verdict)
    assert found.summary.endswith(f", but {but}.")
    assert found.fix[0].text.endswith(f" to {right}.")


def test_one_dead_port_among_others_counts_if_it_is_needed_or_misspelt():
    pods = up("web", container={"ports": [*HTTP["ports"], {"name": "grpc", "containerPort": 9000}]})
    assert causes(service("web", [(80, "htp"), (81, "grpc")]), pods) == [
        "service/target-port certain"
    ]
    unused = service("web", [(80, 3000), (81, "grpc")])
    assert causes(unused, pods) == []
    assert causes(unused, pods, target=ASKED) == ["service/target-port possible"]


def test_a_role_that_no_pod_has_yet_is_never_advised_away():
    leaderless = [service("web", selector={"app": "web", "role": "master"}), up("web")]
    client = crashes("client", "FATAL dial tcp web:80: connect: connection refused")
    for options in ({}, {"covers": ()}):
        found = findings(leaderless, client, **options)["web"]
        assert (found.cause, found.confidence) == ("service/selects-no-pod", "likely")
        assert [step.command for step in found.fix if step.command] == [
            "kubectl -n shop get pods -L role"
        ]


def test_a_failing_client_or_the_log_bears_a_wrong_port_out():
    wrong = [service("web"), up("web", container=HTTP)]
    client = crashes("client", "FATAL dial tcp web:80: connect: connection refused")
    assert causes(wrong, client)[0] == "service/target-port likely"
    assert causes(wrong, log(up("web"), "listening on :8080")) == ["service/target-port likely"]


def test_a_server_that_listens_on_loopback_alone():
    served = [service("web", [(80, "http")]), up("web", container=HTTP)]
    client = crashes("client", "FATAL dial tcp web:80: connect: connection refused")
    found = findings(served, client, log(up("web"), "Listening on 127.0.0.1:8080"))["web"]
    assert found.summary.endswith("it listens on 127.0.0.1 alone.")
    assert "0.0.0.0" in found.fix[0].text


def test_a_workload_is_asked_about_with_its_own_services_alone():
    wrong = [service(name, [(80, "no")]) for name in ("web", "other")]
    target = Target(kind="Deployment", name="web")
    assert [*findings(wrong, up("web"), up("other"), target=target)] == ["web"]
    assert [*findings(service("web", selector={"app": "wbe"}), up("web"), target=target)] == ["web"]


@pytest.mark.parametrize(
    ("value", "told"),
    [
        ("http://orders:8081", "names orders:8081. The Service orders has no port 8081, only 80."),
        ("http://ordrs", "names ordrs. There is no Service ordrs in shop, but there is orders."),
        ("billing.pay.svc:80", "names billing.pay.svc:80. There is no Service billing in pay."),
        ("http://orders.shop.svc.cluster.local", ""),
        ("https://api.example.com:8443", ""),
        ("http://intranet", ""),
        ("http://billing.pay.svc.clusterset.local", ""),
        ("http://billing.pay.svc.example.com", ""),
        ("http://localhost:9000", ""),
    ],
)
def test_a_ready_pod_whose_variable_names_a_service_in_vain(value, told):
    evidence = (service("orders"), up("orders"), up("web", env={"API_URL": value}))
    summaries = [each.summary for each in findings(*evidence).values()]
    assert summaries == [f"The variable API_URL of deployment/web {told}"] * bool(told)


@pytest.mark.parametrize(
    "env", [{"APP_SERVICE": "order"}, {"APP_HOST": "web", "APP_PORT": "8080"}, {"A_ADDR": "orders-db:80"}, {"DEFAULT_IMAGE": "orders:16"}, {"BASIC_AUTH": "orders:48213"}, {"DB_PASSWORD": "hunter2.shop.svc"}]
)  # fmt: skip
def test_a_variable_that_names_no_other_service_that_is_needed(env):
    assert causes(service("orders"), up("orders"), service("web"), up("web", env=env)) == []


def test_a_dump_proves_a_service_absent_only_where_it_has_others():
    own = service("kubernetes", [443], selector={}, namespace="default")
    user = up("web", env={"API_URL": "http://billing.pay.svc"})
    assert causes(own, service("web"), user, covers=()) == []
    beside = service("other", selector={}, namespace="pay")
    assert causes(own, beside, user, covers=()) == ["service/not-found possible"]


def test_a_variable_is_not_judged_without_a_listing_or_if_it_is_for_telemetry():
    absent = "http://collector.tools.svc:4317"
    assert causes(service("web"), up("web", env={"API_URL": absent}), covers=()) == []
    assert causes(service("web"), up("web", env={"OTEL_EXPORTER_OTLP_ENDPOINT": absent})) == []
