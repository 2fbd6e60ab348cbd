import re
import shlex

import pytest

from unstall.analysis.catalog import advise, causes, fill
from unstall.analysis.catalog.advice import PLACEHOLDER
from unstall.analysis.catalog.entries import alternatives
from unstall.analysis.catalog.facts import fact_patterns
from unstall.model.timeline import Stage

# The facts that rules take from objects, not from messages.
SUPPLIED = {
    *("patch_type", "role", "forward"),
    *("pod", "namespace", "node", "container", "image", "workload", "claim", "driver", "gate"),
    *("scheduler", "resource", "taint", "kubelet_version", "cni_pod", "cni_namespace"),
    *("cluster", "bundle", "exit_code", "memory_limit", "cpu_limit", "definition"),
    *("which_nodes", "error", "throttled", "attachment", "attachment_namespace"),
    *(
        "gitrepo",
        "dependency",
        "job",
        "trigger",
        "object",
        "restarted",
        "exit_meaning",
        "command_line",
    ),
    *("finalizer", "controller", "risk", "patch", "sidecar", "running_for"),
    *("held", "controller_workload", "controller_namespace", "controller_state", "resources"),
    *("claim_namespace", "api_service", "api_group", "budget", "replicas", "hpa"),
    *("image_size", "nodes_with_image"),
    *("change", "requests", "cordoned", "volume_patch", "claim_patch", "default_class"),
    *("secret_namespace", "controller_namespace"),
    *("holder_node", "largest_request", "provider", "provider_pod", "provider_namespace"),
    *(
        "service",
        "selector",
        "unmatched",
        "candidate",
        "labels",
        "new_selector",
        "port",
        "target_port",
    ),
    *("served", "field", "right_value", "missing", "meant", "denial", "client", "manifest"),
}
KNOWN = SUPPLIED | set(fact_patterns())
COMMANDS = sorted(
    {c for cause in causes().values() for step in cause.fix for c in alternatives(step.command)}
)
every_cause = pytest.mark.parametrize("cause", causes().values(), ids=causes())


def commands(cause_id, facts, tags=()):
    return [step.command for step in advise(cause_id, facts, tags) if step.command]


@every_cause
def test_every_cause_has_a_few_steps_for_now_and_for_good(cause):
    if cause.stage is None:
        tag_sets = [[tag] for tag in (*Stage, "anywhere") if tag is not Stage.SERVICE]
    else:
        tag_sets = [[], *([signature.tag] for signature in cause.signatures)]
    for tags in tag_sets:
        steps = advise(cause.id, {}, tags)
        assert {"now", "lasting"} <= {step.when for step in steps}
        assert len(steps) <= 5


@every_cause
def test_placeholders_are_known_facts_and_last_resorts_need_none(cause):
    texts = [cause.summary, *(alternatives(step.text) for step in cause.fix)]
    optional = [signature.summary for signature in cause.signatures]
    templates = (*texts, *optional, *(step.command for step in cause.fix))
    used = {
        k for choice in templates for t in alternatives(choice) for k in re.findall(PLACEHOLDER, t)
    }
    assert used <= KNOWN
    assert not [choice[-1] for choice in texts if re.search(PLACEHOLDER, choice[-1])]


def test_no_placeholder_sits_inside_quotes():
    quoted = [part for c in COMMANDS for part in re.findall(r"'[^']*'|\"[^\"]*\"", c)]
    assert quoted
    assert not [part for part in quoted if re.search(PLACEHOLDER, part)]


@every_cause
def test_a_value_never_changes_a_command_s_words(cause):
    awkward = 'a b\'; $(c) `d` "<pod>" kubectl e'
    tags = [tag for step in cause.fix for tag in alternatives(step.tag)]
    for chosen in ([], tags):
        plain, odd = (
            commands(cause.id, {**dict.fromkeys(KNOWN, value), "kubectl_flags": "--as x"}, chosen)
            for value in ("@@", awkward)
        )
        expected = [[word.replace("@@", awkward) for word in shlex.split(c)] for c in plain]
        assert [shlex.split(command) for command in odd] == expected


def test_no_command_prints_a_secret_s_values():
    about_secrets = [c for c in COMMANDS if re.search(r"(get|describe) \S*secret", c)]
    assert about_secrets
    for command in about_secrets:
        assert "describe" not in command
        assert re.search(r"-o name$|type=\S+$|println \$key}}{{end}}'$", command)


@pytest.mark.parametrize("value", ["", "--all", "till\x1b[2J", "till\nrm", "till\u202e"])
def test_an_unusable_value_becomes_a_word_to_replace(value):
    facts = {"pod": value, "container": "migrate", "namespace": "shop"}
    assert commands("init/crash", facts) == [
        "kubectl -n shop logs POD --all-containers --ignore-errors"
    ]


def test_an_unknown_namespace_is_left_to_the_context():
    assert commands("container/app-crash", {"pod": "till"}) == ["kubectl logs till"]


def test_connection_flags_reach_every_command_that_asks_the_cluster():
    facts = {"pod": "till", "kubectl_flags": "--context prod"}
    assert commands("unknown", facts, ["volumes"])[0] == (
        "kubectl --context prod describe pod till; kubectl --context prod describe pvc"
        " --show-events"
    )
    assert commands("devices/dra-idle-deadlock", facts) == [
        "unstall why --context prod pod/till --deep",
        "systemctl restart kubelet",
    ]


def test_tags_add_and_withhold_steps():
    def text(*tags):
        return " ".join(step.text for step in advise("network/ip-exhausted", {}, tags))

    assert ("ipamd" in text("aws"), "Enlarge the range" in text("aws")) == (True, False)
    assert ("ipamd" in text(), "Enlarge the range" in text()) == (False, True)


@pytest.mark.parametrize(
    ("cause_id", "warning"),
    [
        ("devices/dra-idle-deadlock", "restart the DRA driver"),
        ("network/ipam-contention", "delete the waiting pods"),
        ("network/ip-leaked", "while pods run"),
        ("node/uninitialized", "tolerate"),
        ("runtime/cpu-throttled-exclusive", "every Guaranteed pod"),
        ("volumes/multi-attach", "force-detach"),
        ("volumes/ownership-slow", "delete the pod"),
    ],
)
def test_fixes_that_backfire_are_warned_against(cause_id, warning):
    assert any(step.when == "avoid" and warning in step.text for step in advise(cause_id, {}))


def test_fill_takes_the_first_template_whose_facts_are_known():
    templates = ["<key> of <secret>", "in <secret>", "somewhere"]
    assert fill(templates, {"key": "dsn", "secret": "db"}) == "dsn of db"
    assert fill(templates, {"key": "", "secret": "<key>"}) == "in <key>"
    assert fill(templates, {}) == "somewhere"


@pytest.mark.parametrize("tags", [["log-read"], ["log-read", "silent"], ["log-read", "working"]])
@pytest.mark.parametrize(
    "cause_id", [id_ for id_ in causes() if id_.startswith(("init/", "container/", "readiness/"))]
)
def test_a_step_for_now_is_left_whatever_the_log_shows(cause_id, tags):
    assert "now" in {step.when for step in advise(cause_id, {}, tags)}
