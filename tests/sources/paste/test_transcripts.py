"""The same cluster must give the same roots and links, whichever way its state was saved.

The cases were taken from the node lab with kubectl 1.34, or with 1.21 where their names say so.
"""

import gzip
import json
import re
from collections import defaultdict

import pytest

from tests.command import CASES, why
from tests.sources.files.samples import as_json, as_yaml, kindless, tgz, typed
from unstall.model.kinds import KINDS, group_of

FOLDER = CASES / "transcripts"
PODS = "NAME    READY   STATUS    RESTARTS   AGE\nshop-0  1/1     Running   0          3d\n"


def text(name):
    return (FOLDER / f"{name}.txt").read_text()


def output_of(name, command):
    """One command of a transcript, with what it printed."""
    return re.search(rf"(?ms)^\$ kubectl {command}\b.*?(?=^\$ |\Z)", text(name))[0]


def answer(content, *arguments):
    return why(
        "-f", "-", *arguments, stdin=content.encode() if isinstance(content, str) else content
    )


def links(result):
    """Each finding as its cause and first subject, with those of what holds it up."""
    findings = result.json["findings"]
    names = {f["id"]: (f["cause"], f["objects"][0]["name"]) for f in findings}
    return sorted((names[f["id"]], sorted(names[i] for i in f["blockedBy"])) for f in findings)


def items(name):
    return json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))["items"]


def lists(name):
    found = defaultdict(list)
    for each in items(name):
        found[each["kind"], each["apiVersion"], each["metadata"].get("namespace", "")].append(each)
    return found.items()


TROUBLESHOOT = {
    "Ingress": "ingress",
    "IngressClass": "ingress-classes",
    "NetworkPolicy": "network-policy",
    "PersistentVolumeClaim": "pvcs",
    "PodDisruptionBudget": "pod-disruption-budgets",
    "ResourceQuota": "resource-quota",
    "ValidatingWebhookConfiguration": "validating-webhook-configurations",
}


def troubleshoot(name):
    files = {}
    for (kind, version, namespace), own in lists(name):
        folder, content = TROUBLESHOOT.get(kind, KINDS[kind].plural), typed(kind, own, version)
        if KINDS[kind].custom:
            folder, content = f"custom-resources/{folder}.{group_of(version)}", own
        files[f"b/cluster-resources/{folder}{namespace and '/'}{namespace}.json"] = as_json(content)
    return tgz(files)


def must_gather(name):
    discovery = {"kind": "APIGroupDiscoveryList", "items": [{"metadata": {}, "versions": []}]}
    files = {"b/aggregated-discovery-apis.yaml": as_yaml(discovery)}
    for (kind, version, namespace), own in lists(name):
        home = f"namespaces/{namespace}" if namespace else "cluster-scoped-resources"
        path = f"b/{home}/{group_of(version) or 'core'}/{KINDS[kind].plural}.yaml"
        files[path] = as_yaml(typed(kind, own, version))
    return tgz(files)


def cluster_now():
    return ("--now", (FOLDER / "now").read_text().strip())


@pytest.mark.parametrize("name", ["shop", "edge", "net", "cluster", "good"])
@pytest.mark.parametrize("form", [must_gather, lambda name: text(f"{name}-describe")])
def test_a_bundle_and_a_transcript_agree(name, form):
    expected, found = (answer(each(name), *cluster_now()) for each in (troubleshoot, form))
    assert links(found) == links(expected)
    assert found.status == expected.status == (0 if name == "good" else 1)


def test_a_cascade_is_followed_through_a_script_and_a_probe():
    found = links(answer(text("shop-describe")))
    assert [(own[0], [each[0] for each in above]) for own, above in found] == [
        ("init/waiting", ["volumes/pvc-unbound"]),
        ("readiness/app-not-ready", ["init/waiting"]),
        ("service/backend-down", ["readiness/app-not-ready"]),
        ("volumes/pvc-unbound", []),
    ]
    assert found == links(why("-f", FOLDER / "shop.json.gz"))


def test_a_described_policy_denies_the_connection():
    assert answer(text("net-describe")).causes[0] == "service/policy-denies"


def test_items_that_name_no_kind_are_known_by_their_shapes():
    shaped = [each for each in items("edge") if KINDS[each["kind"]].shapes]
    assert links(answer(as_json([*map(kindless, shaped)]))) == links(answer(as_json(shaped)))
    assert "service/backend-not-found" in answer(as_json([*map(kindless, shaped)])).causes


def test_an_older_kubectl_loses_only_what_it_does_not_print():
    new, old = (links(answer(text(name))) for name in ("edge-describe", "edge-describe-1.21"))
    assert [each for each in old if each not in new] == []
    lost = {own[0] for own, above in new if (own, above) not in old}
    assert "service/class-not-found" in lost
    assert lost <= {"service/class-not-found", "termination/hpa-no-metric"}


def test_wide_tables_name_the_near_miss_and_the_port():
    summaries = {f["cause"]: f["summary"] for f in answer(text("edge-wide")).json["findings"]}
    assert "app=wbe, and deployment/web has app=web" in summaries["service/selects-no-pod"]
    assert "Service api has no endpoint" in summaries["service/target-port"]
    assert "service/public has no address" in summaries["service/no-address"]


@pytest.mark.parametrize("name", ["good-wide", "good-describe-1.21"])
def test_what_is_not_shown_raises_no_alarm(name):
    assert answer(text(name)).status == 0


def test_a_selector_in_a_row_is_not_all_of_the_pods_labels():
    rows = """\
NAME                  READY   UP-TO-DATE   AVAILABLE   AGE   CONTAINERS   IMAGES   SELECTOR
deployment.apps/web   1/1     1            1           3d    app          web:1    app=web

NAME              TYPE        CLUSTER-IP   EXTERNAL-IP   PORT(S)   AGE   SELECTOR
service/web-svc   ClusterIP   10.96.0.9    <none>        80/TCP    3d    app=web,tier=front

NAME       READY   STATUS    RESTARTS   AGE   LABELS
pod/db-0   1/1     Running   0          3d    app=db
"""
    assert answer(rows).status == 0
    assert answer(rows.replace("app=web,tier=front", "app=wbe")).causes == [
        "service/selects-no-pod"
    ]


def test_plain_tables_cannot_tell_an_idle_service_from_a_broken_one():
    result = answer(text("good-plain"))
    assert (result.status, [each["what"] for each in result.json["unread"]]) == (
        3,
        ["service/unused"],
    )


BROKEN = [
    "$ kubectl get ep web\nNAME   ENDPOINTS   AGE\nweb    <none>      3d",
    "$ kubectl get ep\nNAME   ENDPOINTS   AGE\nweb                3d",
    "$ kubectl describe svc web | grep Endpoints\nEndpoints:         <none>",
    "$ kubectl get svc | grep lb\nlb   LoadBalancer   10.96.0.9   <pending>   80:31347/TCP   3d",
    "v1beta1.metrics.k8s.io   kube-system/metrics-server   False (MissingEndpoints)   3d",
    "NAME     STATUS        AGE\ndoomed   Terminating   3d",
    "doomed   Terminating   3d",
    "NAME  REFERENCE       TARGETS        MINPODS  MAXPODS  REPLICAS  AGE\n"
    "api   Deployment/api  <unknown>/70%  1        3        1         3d",
    "NAME  REFERENCE       TARGETS                 MINPODS  MAXPODS  REPLICAS  AGE\n"
    "api   Deployment/api  4%/70%, <unknown>/1Gi   1        3        1         3d",
    "NAME   CLASS   ADDRESS   PROGRAMMED   AGE\nmain   istio             False        3d",
    "NAME   STATUS        VOLUME   CAPACITY   ACCESS MODES   STORAGECLASS   AGE\n"
    "old    Terminating   pv-1     1Gi        RWO            fast           3d",
    '$ kubectl get svc db\nError from server (NotFound): services "db" not found',
    "NAME  TYPE       CLUSTER-IP  EXTERNAL-IP  PORT(S)  AGE\nweb   ClusterIP  10.96.0.9",
    "$ kubectl get apiservice v1.example.com -o jsonpath={.status.conditions[0].status}\nFalse",
]


@pytest.mark.parametrize("shown", BROKEN)
def test_a_sign_of_failure_never_passes(shown):
    assert answer(PODS).status == 0
    assert answer(f"{PODS}\n{shown}\n").status in (1, 3)


@pytest.mark.parametrize("command", ["pvc", "hpa", "httproute", "gateway", "ing"])
def test_a_description_of_something_broken_never_passes(command):
    assert answer(PODS + output_of("edge-describe", f"describe {command}")).status in (1, 3)


@pytest.mark.parametrize(
    "shown",
    [
        "NAME          REFERENCE     TARGETS              MINPODS  MAXPODS  REPLICAS  AGE\n"
        "keda-hpa-job  Deployment/j  <unknown>/5 (avg)    1        9        0         3d",
        "NAME      SERVICE   AVAILABLE   AGE\nv1.apps   Local     True        3d",
        "NAME   HOSTS           ADDRESS     PORTS     AGE\nweb    a.example.com   192.0.2.7   80, 443   3d",
        "NAME   POD-SELECTOR   AGE\ndeny   <none>         3d",
        "NAME   MIN AVAILABLE   MAX UNAVAILABLE   ALLOWED DISRUPTIONS   AGE\nshop   1   N/A   0   3d",
        "NAME   AGE   REQUEST      LIMIT\npods   3d    pods: 1/10",
        "NAME   STATUS   AGE\nshop   Active   3d",
    ],
)
def test_a_healthy_row_is_understood(shown):
    result = answer(f"{PODS}\n{shown}\n")
    assert (result.status, result.json["unread"]) == (0, [])


def test_services_alone_pass_only_with_their_endpoints():
    served = "Name:" + output_of("good-describe", "describe svc").split("Name: ")[-1].join(" \n")
    assert answer(served).status == 0
    assert answer(re.sub(r"Endpoints:.*", "Endpoints:  <none>", served)).status == 1
    rows = answer(
        "NAME  TYPE  CLUSTER-IP  EXTERNAL-IP  PORT(S)  AGE\nweb ClusterIP 10.96.0.9 <none> 80/TCP 3d"
    )
    assert rows.status == 3
    assert "add kubectl get pods,endpoints" in rows.json["unread"][0]["why"]


def test_an_ingress_alone_shows_what_is_behind_it():
    found = answer(output_of("edge-describe", "describe ing")).json["findings"]
    summaries = " ".join(each["summary"] for each in found)
    assert "There is no Service missing in edge" in summaries
    assert "The Service reports has no ready endpoint" in summaries


DRAIN = """\
$ kubectl drain n1 --ignore-daemonsets
node/n1 cordoned
evicting pod shop/shop-0
error when evicting pods/"shop-0" -n "shop" (will retry after 5s): \
Cannot evict pod as it would violate the pod's disruption budget.
"""
BUDGET = """\
NAME       MIN AVAILABLE   MAX UNAVAILABLE   ALLOWED DISRUPTIONS   AGE
shop-pdb   {}               N/A               0                     3d
"""
CORDONED = """\
NAME   STATUS                     ROLES    AGE   VERSION
n1     Ready,SchedulingDisabled   <none>   3d    v1.34.3

NAME     READY   STATUS    RESTARTS   AGE   IP         NODE   NOMINATED NODE   READINESS GATES
shop-0   1/1     Running   0          3d    10.0.0.5   n1     <none>           <none>
"""
CRASHING = "shop-1  0/1     CrashLoopBackOff   9          3d\n"


@pytest.mark.parametrize(
    ("shown", "says"),
    [
        (DRAIN, "A disruption budget refuses to let the pod shop-0 leave the node n1"),
        (DRAIN + PODS, "A disruption budget refuses to let the pod shop-0 leave the node n1"),
        (DRAIN + PODS + BUDGET.format(1), "node n1: it has minAvailable 1, with 1 replica"),
        (CORDONED + BUDGET.format(1), "node n1: it has minAvailable 1, with 1 replica"),
        (DRAIN + PODS + BUDGET.format("90%"), "node n1: it has minAvailable 90%, with 1 replica"),
    ],
)
def test_a_blocked_drain_is_found(shown, says):
    (finding,) = answer(shown).json["findings"]
    assert finding["cause"] == "termination/drain-blocked"
    assert says in finding["summary"]


@pytest.mark.parametrize("budget", ["", BUDGET.format(1)])
def test_a_drain_waits_for_the_replica_that_is_not_ready(budget):
    findings = answer(DRAIN + PODS + CRASHING + budget).json["findings"]
    assert [each["blockedBy"] for each in findings] == [[], [findings[0]["id"]]]
    assert findings[1]["cause"] == "termination/drain-blocked"


def test_a_drain_that_ended_is_no_failure():
    assert answer(f"{DRAIN}pod/shop-0 evicted\nnode/n1 drained\n{PODS}").status == 0


def test_a_healthy_transcript_that_is_cut_off_raises_no_alarm():
    head, command, rest = text("good-describe").partition("$ kubectl describe svc")
    lines = rest.splitlines(keepends=True)
    ingress = output_of("good-describe", "describe ing")
    for end in range(1, len(lines), 7):
        assert answer(ingress + head + command + "".join(lines[:end])).causes == [], lines[end - 1]


def test_a_row_with_a_number_in_other_digits_is_reported():
    rows = (
        "NAME  TYPE  CLUSTER-IP  EXTERNAL-IP  PORT(S)  AGE\nweb  ClusterIP  None  <none>  ٣/TCP  3d"
    )
    assert answer(f"{PODS}\n{rows}").status == 3
