"""Every format draws each root with the tree of what it holds up, and stays short."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.linked import LOOK, chain, fan, held, ranked, ring
from unstall.model.finding import Confidence, LogError, RevisionChange, Step
from unstall.model.progress import Progress, WaitOutcome
from unstall.report import html, markdown, outline, progress, short_summaries, terminal, words
from unstall.report.layout import TerminalPage

SHOP = (
    held("db"),
    held("orders", "db", pods=2),
    held("front", "orders"),
    held("cart", "db", namespace="pay"),
)
UNDO = "kubectl -n shop rollout undo deployment/web"
FORMATS = {
    "text": lambda report, **options: terminal.render(report, TerminalPage(), **options),
    "markdown": markdown.render,
    "html": lambda report, **options: html.render(report, (), **options),
}
each_format = pytest.mark.parametrize("render", FORMATS.values(), ids=FORMATS)


def text(*findings, width=80, **options):
    return terminal.render(ranked(*findings), TerminalPage(width), **options)


def listing(*findings, **options):
    return text(*findings, **options).partition("\n──")[0].splitlines()


def test_a_root_has_the_tree_of_what_it_holds_up():
    assert listing(*SHOP) == [
        "1 problem holds up 4 workloads",
        "",
        "✗ The container db fails.",
        "  deployment/db in shop, 0 of 1 ready               container/app-crash (likely)",
        "  ├ deployment/orders, 0 of 2: waits for db:80",
        "  │ └ deployment/front, 0 of 1: waits for orders:80",
        "  └ deployment/cart in pay, 0 of 1: waits for db:80",
    ]


def test_markdown_nests_the_same_tree():
    tokens = MarkdownIt().parse(markdown.render(ranked(*SHOP)).partition("##")[0])
    items = [(each.level // 2, each.content) for each in tokens if each.type == "inline"]
    assert items[2:5] == [
        (2, "deployment/orders, 0 of 2: waits for db:80"),
        (3, "deployment/front, 0 of 1: waits for orders:80"),
        (2, "deployment/cart in pay, 0 of 1: waits for db:80"),
    ]


def test_wait_fails_with_the_same_tree():
    state = Progress(
        outcome=WaitOutcome.TIMED_OUT, elapsed=9, detail="", stages={}, report=ranked(*SHOP)
    )
    assert "\n".join(listing(*SHOP)) in progress.as_text(state, "deployment/front", TerminalPage())


def test_what_two_roots_hold_up_is_drawn_below_both_and_in_full_once():
    lines = listing(held("db", pods=2), held("queue"), held("web", "db", "queue"))
    assert lines[4] == "  └ deployment/web, 0 of 1: also held up by deployment/queue"
    assert lines[7] == "  └ deployment/web, 0 of 1: waits for db:80"


def test_a_second_way_within_one_tree_is_not_mentioned():
    lines = listing(held("db"), held("api", "db"), held("web", "db", "api"))
    assert [line for line in lines if "web" in line] == [
        "    └ deployment/web, 0 of 1: waits for db:80"
    ]


@each_format
def test_a_cycle_is_one_problem_with_a_way_out(render):
    shown = " ".join(render(ranked(*ring(2), held("web", "r1"))).split())
    assert "1 problem holds up 3 workloads" in shown
    assert "A cycle: deployment/r0 and deployment/r1 in shop hold each other up." in shown
    assert "take the wait out of the init container of deployment/r0." in shown
    assert "↻ deployment/r1, 0 of 1: waits for r0:80" in shown
    assert LOOK.command not in shown


def test_a_cycle_that_a_root_holds_up_is_below_that_root():
    lines = listing(held("db"), held("a", "b", "db"), held("b", "a"))
    assert lines[0] == "1 problem holds up 3 workloads"
    assert lines[4].startswith("  └ A cycle: ")
    assert lines[-1] == "    └ ↻ deployment/b, 0 of 1: waits for a:80"


def test_a_cycle_through_a_webhook_is_broken_there():
    refused = held("db", "hook", cause="admission/webhook-unreachable")
    assert "by a namespaceSelector" in " ".join(text(refused, held("hook", "db")).split())


@pytest.mark.parametrize(("shape", "rest"), [(chain, 987), (fan, 988), (ring, 988)])
@each_format
def test_a_thousand_deep_or_wide_is_cut_and_counted(render, shape, rest):
    shown = render(ranked(*shape(1000)))
    assert f"and {rest} more: " in shown
    assert "<html" in shown or len(shown.splitlines()) < 40


@pytest.mark.parametrize("shape", [chain, fan, ring])
@each_format
def test_all_of_it_grows_in_step_with_the_chain(render, shape):
    short, long = (render(ranked(*shape(n)), everything=True) for n in (500, 1000))
    assert len(set(re.findall(r"deployment/([\w-]+), 0 of 1[:,]", long))) >= 999
    assert len(long) < 2.1 * len(short)


def test_a_branch_too_deep_to_indent_names_its_blocker():
    lines = listing(*chain(9))
    assert lines[-1] == f"{' ' * 10}└ deployment/c8, 0 of 1, behind deployment/c7: waits for c7:80"


def test_a_long_chain_does_not_crowd_out_the_root_s_other_victims():
    assert any("deployment/near" in line for line in listing(*chain(50), held("near", "c0")))


def test_the_detail_of_a_victim_points_at_its_root_and_keeps_its_undo():
    careful = Step("avoid", "Do not remove the wait.")
    fix = (LOOK, Step("now", "Roll it back.", UNDO), careful)
    web = held("web", "db", fix=fix, change=RevisionChange(2, 1, None, ()))
    listed, _, detail = text(held("db"), web).partition("───")
    assert "First fix what holds it up: deployment/db in shop." in detail
    assert UNDO in listed
    assert UNDO in detail
    assert careful.text in detail
    assert LOOK.command not in detail
    assert LOOK.command in text(web)


def outage(roots):
    """Roots with summaries of two lines and long details, three of which hold up others."""
    for n in range(roots):
        line = f"KeyError: 'DATABASE_URL_OF_THE_SHARD_{n}'"
        yield held(
            f"app{n}",
            summary=f"The container app needs DATABASE_URL_OF_THE_SHARD_{n}, which is not set. "
            f"Its log says: “{line}”.",
            log_error=LogError("missing-variable", line, {"key": line[11:-1]}),
            evidence=tuple(f"Evidence {n}.{each}" for each in range(14)),
            fix=(Step("now", f"Mend app{n}."), Step("avoid", f"Do not delete app{n}.")),
        )
    yield from (held(f"v{n}", f"app{n % 3}") for n in range(7))


@pytest.mark.parametrize("roots", [4, 14, 22, 30])
def test_an_outage_fits_two_screens_with_every_fact_and_the_first_fix(roots):
    narrow, wide = (text(*outage(roots), width=width) for width in (80, 110))
    assert len(narrow.splitlines()) <= 96
    assert len(wide.splitlines()) <= 81
    assert max(map(len, narrow.splitlines())) <= 80
    for shown in (narrow, wide):
        assert all(f"needs DATABASE_URL_OF_THE_SHARD_{n}," in shown for n in range(roots))
        assert "Mend app0." in shown
        assert "Do not delete app0." in shown


def test_detail_is_given_where_there_is_room_and_on_request():
    assert "Evidence 2.13" in text(*outage(4))
    assert "Evidence" not in text(*outage(30))
    assert text(*outage(30), everything=True).count(".13\n") == 30


def test_the_hint_names_no_victim_as_a_target():
    assert "`unstall why --all` gives the detail of every finding.\n" in text(*chain(9))


def test_a_few_findings_keep_their_detail_however_long():
    evidence = tuple(f"Line {n}." for n in range(50))
    assert text(*(held(name, evidence=evidence) for name in "abc")).count("Line 49.") == 3


def test_a_terse_entry_still_says_that_it_is_a_lead():
    names = (f"{'long' * 12}{n:02}" for n in range(40))
    leads = [held(name, summary="x" * 77, confidence=Confidence.POSSIBLE) for name in names]
    assert sum("(possible)" in line for line in listing(*leads)) == 40


@pytest.mark.parametrize(
    ("summary", "gist"),
    [
        (
            "The container app cannot connect to db.shop.svc.cluster.local:5432, which refuses the "
            "connection. Its log says: “refused”.",
            "cannot connect to db.shop:5432",
        ),
        (
            "The readiness probe of the container app fails. It says: “No db. Retrying, again”.",
            "its probe says “No db. Retrying, again”",
        ),
        ("The container runtime is down.", "the container runtime is down"),
        ("A hook gives no answer: dial tcp: connect: refused.", "a hook gives no answer"),
        ("The admission webhook a.b gives no answer at c: EOF.", "a webhook gives no answer"),
        ("deployment/web needs 3 CPUs.", "needs 3 CPUs"),
        ("StorageClass a.b does not exist. Or not.", "StorageClass a.b does not exist"),
        ("word " * 40, "word " * 12 + "…"),
    ],
)
def test_the_gist_of_a_summary(summary, gist):
    assert short_summaries.first_sentence(held("web", summary=summary), 40, 60) == gist


def test_a_quotation_that_says_more_than_the_summary_is_kept():
    summary = "The container app fails in the migration V4. Its log says: “V4: it exists”."
    error = LogError("migration", "V4: it exists", {"migration": "V4"})
    assert short_summaries.without_repeats(held("web", summary=summary, log_error=error)) == summary


def thing(kind, cause, *blockers, name="x", namespace="pay"):
    return held(name, *blockers, kind=kind, namespace=namespace, pods=0, cause=cause)


@pytest.mark.parametrize(
    ("finding", "headline"),
    [
        (thing("Service", "service/selects-no-pod"), "service/x in pay not passing traffic"),
        (thing("Service", "termination/finalizer"), "service/x in pay stuck in termination"),
        (thing("NetworkPolicy", "service/policy-denies"), "networkpolicy/x in pay denying traffic"),
        (thing("PodDisruptionBudget", "termination/x"), "pdb/x in pay blocking evictions"),
        (thing("HorizontalPodAutoscaler", "termination/x"), "hpa/x in pay unable to scale"),
        (thing("APIService", "termination/x", namespace=""), "apiservice/x unavailable"),
    ],
)
def test_the_headline_of_an_object_without_pods(finding, headline):
    assert words.headline(finding) == headline


def test_a_pod_without_a_name_is_given_no_namespace():
    assert words.who(held("", kind="Pod")) == "the pod in the input"


def test_the_count_names_other_objects_but_not_those_at_fault():
    ingresses = [thing("Ingress", "init/crash", "x", name=name) for name in "ab"]
    findings = [thing("Service", "init/crash"), held("web", "x"), *ingresses]
    assert outline.count_line(ranked(*findings)) == "1 problem holds up 2 Ingresses and 1 workload"
    findings += [thing(kind, "init/crash", name=kind) for kind in ("Namespace", "APIService")]
    assert outline.count_line(ranked(*findings)).endswith("1 workload and 2 other objects")


@pytest.mark.parametrize(
    ("kind", "namespace", "target"),
    [("Service", "pay", "service/x -n pay"), ("PersistentVolumeClaim", "pay", "pvc/x -n pay"), ("Namespace", "", "namespace/x")],
)  # fmt: skip
def test_the_hint_offers_the_new_kinds_as_targets(kind, namespace, target):
    lone = thing(kind, "termination/finalizer", namespace=namespace)
    assert f"`{target}`" in markdown.render(ranked(*map(held, "abc"), lone))
