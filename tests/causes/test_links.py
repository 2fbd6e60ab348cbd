"""A failed connection leads to what is broken on its way, and to nothing that merely fails too."""

import pytest

from tests.builders import event, node, report, running
from tests.causes.wiring import (
    EVERYTHING,
    awaiting,
    crashes,
    deployment,
    down,
    findings,
    links,
    log,
    policy,
    replica,
    service,
    up,
)
from unstall.model.target import Target

DB = [service("db", [5432], clusterIP="10.96.0.7"), down("db")]
HELD = {"db": [], "web": ["db"]}
APART = {"db": [], "web": []}
REFUSED = "FATAL dial tcp db:5432: connect: connection refused"
TIMED_OUT = "FATAL dial tcp db:5432: i/o timeout"
NO_DNS = "panic: lookup db on 10.96.0.10:53: read udp 10.1.0.9:4411->10.96.0.10:53: i/o timeout"
SYSTEM = {"namespace": "kube-system", "labels": {"k8s-app": "kube-dns"}}
DNS = service(
    "kube-dns",
    [{"port": 53, "targetPort": 53, "protocol": "UDP"}, 53],
    namespace="kube-system",
    selector=SYSTEM["labels"],
)


def unready(name, answer, **options):
    made = replica(name, state=running(590), **options)
    message = f"Readiness probe failed: {answer}"
    return [made, event("Unhealthy", message, 5, about=f"Pod/{name}-0", since=580, count=50)]


@pytest.mark.parametrize(
    "line",
    [
        REFUSED,
        "Error: connect ECONNREFUSED 10.96.0.7:5432",
        'psql: error: connection to server at "db.shop" (10.96.0.7), port 5432 failed: Connection refused',
        "FATAL Connection to db.shop.svc.cluster.local.:5432 refused.",
        "ERROR GET http://db:5432/v1/ping returned 503",
        "fatal: db is not available after 30 attempts",
        "ERROR upstream DB.shop.svc unavailable",
    ],
)
def test_an_error_that_names_the_service_leads_to_its_pods(line):
    assert links(DB, crashes("web", line)) == HELD


@pytest.mark.parametrize(
    "env",
    [
        {"DB_HOST": "db"},
        {"PGHOST": "db", "PGPORT": "5432"},
        {"DATABASE_URL": "postgres://app:s3cr3tpass@db.shop:5432/shop"},
        {"DSN": "host=db port=5432 user=app"},
        {"NS": "shop", "STORE": "db.$(NS).svc.cluster.local"},
        {"BROKERS": "other.example.com:5432,db:5432"},
    ],
)
@pytest.mark.parametrize("lines", [(), ("starting",), ("FATAL cannot connect to the database",)])
def test_a_variable_leads_there_if_the_log_names_nothing_else(env, lines):
    found = findings(DB, crashes("web", *lines, env=env))
    assert found["web"].blocked_by == (found["db"].id,)
    assert f"Its variable {[*env][-1 if 'NS' in env else 0]} names db" in found["web"].summary
    assert "s3cr3tpass" not in repr(found)


@pytest.mark.parametrize(
    "line",
    [
        "KeyError: 'API_TOKEN'",
        'FATAL: password authentication failed for user "app" at db:5432',
        "panic: runtime error: invalid memory address or nil pointer dereference",
        "FATAL dial tcp api.example.com:443: connect: connection refused",
        "FATAL dial tcp 127.0.0.1:5432: connect: connection refused",
        "FATAL dial tcp cache:6379: connect: connection refused",
        "FATAL cannot connect to the message broker",
        "usage: web [flags]",
    ],
)
def test_an_error_about_something_else_is_no_link(line):
    cache = [service("cache", [6379]), up("cache")]
    assert links(DB, cache, crashes("web", line, env={"DB_HOST": "db"})) == APART


@pytest.mark.parametrize(
    "env", [{"APP_NAME": "db"}, {"NO_PROXY": "db:5432"}, {"DB_HOST": "db.$(ZONE).svc"}, {}]
)
def test_a_variable_that_is_no_address_of_it_is_no_link(env):
    assert links(DB, crashes("web", env=env)) == APART


def test_a_word_that_only_happens_to_name_a_service_is_no_link():
    line = "Error: connection refused by the payment gateway while warming db"
    assert links(DB, crashes("web", line)) == APART


def test_a_login_in_a_script_is_not_taken_for_an_address():
    found = findings(DB, awaiting("web", "until curl -u admin:48213 $URL; do sleep 1; done"))
    assert "48213" not in repr(found)


def test_a_service_with_one_ready_pod_holds_nothing_up():
    assert links(DB, up("db", number=1), crashes("web", REFUSED)) == APART


def test_one_pod_of_a_headless_service_is_followed_by_its_own_name():
    evidence = (service("db", [5432], clusterIP="None"), down("db"), up("db", number=1))
    for host, expected in (("db-0.db", HELD), ("db-1.db.shop.svc.cluster.local", APART)):
        line = f"FATAL dial tcp: lookup {host} on 10.96.0.10:53: no such host"
        assert links(*evidence, crashes("web", line)) == expected


@pytest.mark.parametrize(
    "script",
    [
        "until nc -z -w 2 db 5432; do sleep 1; done",
        "until nslookup db.shop.svc.cluster.local; do sleep 1; done",
        'until pg_isready -U app -h "$HOST" -p 5432; do sleep 1; done',
        "while ! (echo >/dev/tcp/${HOST}/5432); do sleep 1; done",
        "wait-for-it.sh db:5432 -t 0",
    ],
)
def test_an_init_container_s_command_leads_there(script):
    assert links(DB, awaiting("web", script, env=[{"name": "HOST", "value": "db"}])) == HELD


def test_a_probe_s_answer_or_command_leads_there():
    assert links(DB, unready("web", "db:5432 is unreachable")) == HELD
    assert links(DB, unready("web", "dial tcp 10.96.0.7:5432: connection refused")) == HELD
    probe = {"readinessProbe": {"exec": {"command": ["sh", "-c", "nc -z db 5432"]}}}
    assert links(DB, unready("web", "", container=probe)) == HELD
    own = 'Get "http://10.1.0.9:80/": dial tcp 10.1.0.9:80: connect: connection refused'
    assert links(DB, unready("web", own)) == APART


def test_a_probe_s_404_is_held_up_only_if_the_log_names_what_is_down():
    def web(*lines):
        made = unready("web", "HTTP probe failed with statuscode: 404", env={"DB_HOST": "db"})
        return [*made, log(made[0], *lines)]

    found = findings(DB, web("ERROR connect ECONNREFUSED 10.96.0.7:5432"))
    assert found["web"].blocked_by == (found["db"].id,)
    assert found["web"].summary.startswith("The container app cannot reach db:5432, and is not")
    assert links(DB, web("INFO started")) == APART
    assert links(DB, web("ERROR dial tcp traces.example.com:443: i/o timeout")) == APART


def test_a_proxy_s_upstream_explains_a_probe_and_never_a_crash():
    line = (
        "2026/03/02 11:59:01 [error] 7#7: *1 connect() failed (111: Connection refused) while "
        'connecting to upstream, client: 10.1.0.1, request: "GET / HTTP/1.1", upstream: '
        '"http://10.96.0.7:5432/", host: "localhost:8080"'
    )
    web = unready("web", "HTTP probe failed with statuscode: 502")
    assert links(DB, web, log(web[0], line)) == HELD
    assert findings(DB, crashes("web", line))["web"].log_error is None


def test_a_host_that_only_the_retries_name():
    retry = "ERROR Cannot connect to amqp://db-0.db.shop.svc:5432/: Name or service not known"
    lines = (retry, "Trying again in 2 seconds", "CRITICAL OSError('Name or service not known')")
    assert links(service("db", clusterIP="None"), down("db"), crashes("web", *lines)) == HELD


def test_an_error_from_a_ready_server_leads_to_what_that_needs():
    api = [service("api"), up("api", env={"DB_HOST": "db"})]
    assert links(DB, api, crashes("web", "ERROR GET http://api/ returned status 503")) == HELD
    assert links(DB, api, crashes("web", "FATAL dial tcp api:80: i/o timeout")) == APART


def test_an_alias_is_followed():
    alias = service("store", [], selector={}, type="ExternalName", externalName="db.shop.svc")
    assert links(DB, alias, crashes("web", REFUSED.replace("db:", "store:"))) == HELD


def test_a_workload_whose_pods_are_refused_stands_behind_its_service():
    refusal = event("FailedCreate", 'Error creating: pods "db-" is forbidden: exceeded quota: q', 5, about="Deployment/db")  # fmt: skip
    podless = deployment("db") | {"status": {}}
    evidence = (service("db", [5432]), podless, refusal, crashes("web", REFUSED))
    assert links(*evidence, target=Target(kind="Deployment", name="web")) == HELD


def test_only_what_the_chain_leads_to_is_brought_in_from_outside():
    elsewhere = {"namespace": "data"}
    evidence = (service("db", [5432], **elsewhere), down("db", **elsewhere), down("x", **elsewhere))
    web = crashes("web", REFUSED.replace("db:", "db.data:"))
    assert links(*evidence, web, target=Target(namespace="shop")) == HELD


def test_peers_that_fail_alike_do_not_hold_each_other_up():
    peers = (crashes("db", REFUSED, number=n) for n in range(3))
    assert links(service("db", [5432]), *peers) == {"db": []}


def test_a_cycle_keeps_both_links():
    ring = [[service(a), awaiting(a, f"nc -z {b} 80")] for a, b in ("ab", "ba")]
    assert links(*ring) == {"a": ["b"], "b": ["a"]}


def test_a_chain_of_a_thousand_is_followed_to_its_end():
    chain = [[service(f"s{n}"), awaiting(f"s{n}", f"nc -z s{n + 1} 80")] for n in range(1000)]
    found = links(*chain, service("s1000"), down("s1000"), target=Target(kind="Pod", name="s0-0"))
    assert found == {"s1000": []} | {f"s{n}": [f"s{n + 1}"] for n in range(1000)}


@pytest.mark.parametrize(
    ("line", "sentence", "meant"),
    [
        ("lookup dbs on 10.96.0.10:53: no such host", "There is no Service dbs in shop.", ""),
        ("lookup db-new on 10.96.0.10:53: no such host", "in shop, but there is db.", "db"),
        ("lookup queue on 10.96.0.10:53: no such host", "but there is one in data.", "queue.data"),
        ("dial tcp db:5433: i/o timeout", "The Service db has no port 5433, only 5432.", "5432"),
    ],
)
def test_a_wrong_name_or_port_is_the_client_s_own_fault(line, sentence, meant):
    others = (service("db", [5432]), up("db"), service("queue", namespace="data", selector={}))
    (web,) = findings(*others, crashes("web", f"FATAL {line}")).values()
    assert (web.cause, web.blocked_by) == ("container/app-crash", ())
    assert sentence in web.summary
    assert web.fix[0].text.startswith(f"Use {meant} instead" if meant else "Create the Service")


def test_a_missing_service_that_several_need_is_their_root():
    web = crashes("web", "FATAL lookup queue on 10.96.0.10:53: no such host")
    evidence = (service("other", selector={}), web, awaiting("job", "nc -z queue 5672"))
    assert links(*evidence) == {"queue": [], "web": ["queue"], "job": ["queue"]}


@pytest.mark.parametrize(
    ("front", "spec", "error", "step"),
    [
        ({}, {"hostNetwork": True}, "no such host", "Set dnsPolicy: ClusterFirstWithHostNet"),
        ({}, {"dnsPolicy": "Default"}, "no such host", "Set dnsPolicy: ClusterFirst in"),
        ({"internalTrafficPolicy": "Local"}, {}, "connection refused", "Set that policy to"),
    ],
)
def test_a_setting_that_keeps_a_pod_from_a_service_that_is_up(front, spec, error, step):
    web = crashes("web", f"FATAL dial tcp db:5432: {error}", spec=spec)
    found = findings(service("db", [5432], **front), up("db", node="n2"), web)
    assert found["web"].fix[0].text.startswith(step)


def test_peers_that_cannot_find_each_other_until_they_are_ready():
    peer = crashes("db", "FATAL lookup db-0.db on 10.96.0.10:53: no such host")
    found = findings(service("db", clusterIP="None"), peer)
    assert found["db"].fix[0].text.startswith("Set publishNotReadyAddresses: true")


def test_without_a_listing_a_service_is_only_missing_from_the_input():
    web = crashes("web", "FATAL lookup queue on 10.96.0.10:53: no such host")
    assert "The input has no Service queue" in findings(DB, web, covers=())["web"].summary
    assert "Service queue" not in findings(web, covers=())["web"].summary


@pytest.mark.parametrize("line", [NO_DNS, "wget: bad address 'api.example.com'"])
def test_a_name_that_fails_leads_to_dns_only_if_that_is_down(line):
    web = crashes("web", line)
    assert links(DNS, down("coredns", **SYSTEM), web) == {"coredns": [], "web": ["coredns"]}
    assert links(DNS, up("coredns", **SYSTEM), web) == {"web": []}
    own = crashes("web", line, spec={"dnsPolicy": "Default"})
    assert links(DNS, down("coredns", **SYSTEM), own) == {"coredns": [], "web": []}


def test_kube_proxy_holds_up_only_the_clients_on_its_node():
    served = (service("db", [5432]), up("db"), crashes("web", TIMED_OUT))
    for on, blockers in (("n1", ["kube-proxy"]), ("n2", [])):
        proxy = down("kube-proxy", namespace="kube-system", node=on)
        assert links(node(), node("n2"), *served, proxy) == {"kube-proxy": [], "web": blockers}


def test_a_webhook_leads_to_its_service():
    call = (
        'failed calling webhook "v.example": Post "https://db.shop.svc:5432/v": connection refused'
    )
    refusal = event("FailedCreate", f"Error creating: {call}", 5, about="Deployment/web")
    assert links(DB, deployment("web") | {"status": {}}, refusal) == HELD


def peers(**selectors):
    return [{name: {"matchLabels": labels} for name, labels in selectors.items()}]


WEB, API = {"app": "web"}, {"app": "api"}
SERVED = [service("db", [(5432, "sql")]), up("db", container={"ports": [{"name": "sql", "containerPort": 15432}]})]  # fmt: skip


@pytest.mark.parametrize(
    ("spec", "denies"),
    [
        ({}, True),
        ({"ingress": [{}]}, False),
        ({"ingress": [{"from": peers(podSelector=API)}]}, True),
        ({"ingress": [{"from": peers(podSelector=WEB)}]}, False),
        ({"ingress": [{"from": peers(podSelector=WEB), "ports": [{"port": 5432}]}]}, True),
        ({"ingress": [{"ports": [{"port": "sql"}]}]}, False),
        ({"ingress": [{"ports": [{"port": 15000, "endPort": 16000}]}]}, False),
        ({"ingress": [{"ports": [{"port": 15432, "protocol": "UDP"}]}]}, True),
        ({"ingress": [{"from": peers(namespaceSelector={"kubernetes.io/metadata.name": "x"})}]}, True),
        ({"ingress": [{"from": peers(namespaceSelector={"team": "unread"})}]}, False),
        ({"ingress": [{"from": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]}]}, False),
        ({"ingress": [{"from": [{"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.1.0.0/16"]}}]}]}, True),
        ({"policyTypes": ["Egress"]}, False),
    ],
)  # fmt: skip
def test_a_policy_is_the_root_only_if_it_denies_that_very_connection(spec, denies):
    found = links(SERVED, policy("guard", {"app": "db"}, **spec), crashes("web", TIMED_OUT))
    assert found == ({"guard": [], "web": ["guard"]} if denies else {"web": []})


def test_policies_add_up_and_one_with_no_failing_client_is_no_finding():
    allow = policy("allow", {"app": "db"}, ingress=[{"from": peers(podSelector=WEB)}])
    assert links(SERVED, policy("deny"), allow, crashes("web", TIMED_OUT)) == {"web": []}
    assert links(SERVED, policy("deny"), up("web", env={"DB_HOST": "db"})) == {}


def test_a_policy_against_a_connection_that_only_a_variable_names_is_a_lead():
    found = findings(SERVED, policy("deny"), crashes("web", env={"DB_HOST": "db"}))
    assert (found["deny"].confidence, found["web"].blocked_by) == ("possible", (found["deny"].id,))


def test_an_egress_policy_that_forgets_dns():
    to_db = {"to": peers(podSelector={"app": "db"})}
    evidence = (SERVED, DNS, up("coredns", **SYSTEM), crashes("web", NO_DNS))
    forgetful = findings(*evidence, policy("out", WEB, policyTypes=["Egress"], egress=[to_db]))
    assert forgetful["out"].summary == (
        "The NetworkPolicy out keeps deployment/web from the cluster's DNS, on port 53/UDP. "
        "It allows egress only to pods with app=db in its own namespace."
    )
    to_dns = {"ports": [{"port": 53, "protocol": "UDP"}]}
    mindful = policy("out", WEB, policyTypes=["Egress"], egress=[to_db, to_dns])
    assert links(*evidence, mindful) == {"web": []}


def test_an_ignored_fault_of_a_service_leaves_its_clients_unlinked():
    evidence = (service("db", [5432], selector={"app": "dbx"}), up("db"), crashes("web", REFUSED))
    assert links(*evidence) == HELD
    assert links(*evidence, ignore=["service"]) == {"web": []}


def test_a_link_is_the_same_with_and_without_proof_of_absence():
    ids = [[f.id for f in report(*DB, *crashes("web", REFUSED), covers=c).findings] for c in ((), EVERYTHING)]  # fmt: skip
    assert ids[0] == ids[1]
