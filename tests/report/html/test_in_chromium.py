"""The page as its reader meets it. Every test also fails on a request or a console line."""

import re
from collections import Counter

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from tests import builders, linked
from tests.command import CASES, unstall
from tests.report.html.browser import CHROMIUM, chromium, visit
from tests.report.html.rollout import rollout
from unstall.app.profile import profile
from unstall.model.meta import Ref
from unstall.model.snapshot import Unread
from unstall.report import html

pytestmark = [
    pytest.mark.tools,
    pytest.mark.chromium,
    pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH"),
]

MARKUP = "</script><!--<script>alert(1)</script><img src=x onerror=alert(2)>\"'&amp;\u202e"


def rendered(*objects):
    figures, report = profile(builders.snapshot(*objects))
    return html.render(report, figures.starts, figures)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def run():
    return profile(builders.snapshot(*rollout(200, 48)))


@pytest.fixture
def show(browser, tmp_path):
    visits = []

    def open_page(text, **options):
        path = tmp_path / f"{len(visits)}.html"
        path.write_text(text, encoding="utf-8")
        visits.append(visit(browser, path, **options))
        return visits[-1][0]

    yield open_page
    for page, _ in visits:
        page.close()
    assert [fault for _, faults in visits for fault in faults] == []


@pytest.fixture
def page(show, run):
    figures, report = run
    return show(html.render(report, figures.starts, figures))


def column(page, name):
    return page.locator(f".row .{name}").all_text_contents()


def selected(page):
    return page.locator('.row[aria-selected="true"]')


def tab_to(page, id_):
    """Every stop on the way must show that it has the focus."""
    for _ in range(40):
        page.keyboard.press("Tab")
        assert (
            page.evaluate("() => getComputedStyle(document.activeElement).outlineStyle") == "solid"
        )
        if page.evaluate("() => document.activeElement.id") == id_:
            return
    pytest.fail(f"Tab never reaches {id_}")


def test_it_opens_on_the_worst_finding_and_the_first_stuck_pod(page, run):
    stuck = run[0].pods["stuck"]
    expect(page.locator("h1")).to_have_text(f"{stuck} of 200 pods are stuck")
    expect(page.locator(".finding[open] .command").first).to_contain_text("kubectl")
    expect(selected(page).locator(".state")).to_have_text("stuck")


def test_the_policy_refuses_any_load_and_any_other_script(browser, tmp_path):
    (tmp_path / "dot.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    )
    added = '<img src="dot.svg"><script>document.title = "ran"</script></main>'
    (tmp_path / "page.html").write_text(rendered(builders.pod()).replace("</main>", added), "utf-8")
    page, faults = visit(browser, tmp_path / "page.html")
    assert page.title() != "ran"
    assert page.locator("img").evaluate("image => image.naturalWidth") == 0
    assert sum("Content Security Policy" in fault for fault in faults) == 2
    page.close()


def test_markup_from_the_cluster_stays_text(show):
    figures, report = profile(
        builders.snapshot(
            builders.pod(ready_after=3),
            builders.pod(MARKUP, node=MARKUP, owner=f"Job/{MARKUP}", container={"image": MARKUP}),
            builders.event(
                "FailedCreatePodSandBox", builders.NETWORK + MARKUP, 5, about=f"Pod/{MARKUP}"
            ),
        )
    )
    finding = replace(report.findings[0], log=(MARKUP,))
    report = replace(report, findings=(finding,), unread=(Unread(MARKUP, MARKUP),))
    text = html.render(report, figures.starts, figures)
    assert "\u202e" not in text
    page = show(text)
    harmless = MARKUP.replace("\u202e", "\ufffd")
    page.click("#worst button >> nth=0")
    assert column(page, "name") == column(page, "on") == [harmless]
    page.click(".row")
    for place in (
        "#detail-title",
        ".facts",
        "#node",
        "#unread",
        ".finding h3",
        ".finding pre >> nth=0",
    ):
        assert harmless in page.locator(place).text_content()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_filters_narrow_together_and_clear(page, run):
    page.select_option("#state", "slow")
    page.fill("#text", "SHOP catalog")
    wanted = [
        s for s in run[0].starts if s.cause == "image/slow-pull" and s.workload.name == "catalog"
    ]
    assert wanted
    assert sorted(column(page, "name")) == sorted(start.timeline.pod.name for start in wanted)
    page.select_option("#cause", "network/ip-exhausted")
    expect(page.locator("#nothing")).to_be_visible()
    page.click("#clear")
    expect(page.locator("#count")).to_have_text("200 pods")


def test_a_finding_leads_to_its_pods_whose_bars_are_open(page, run):
    page.click(".finding[open] [data-show]")
    names = sorted(ref.name for ref in run[1].findings[0].objects)
    assert sorted(column(page, "name")) == names
    expect(page.locator(".row .bar.open:last-child")).to_have_count(len(names))
    assert all(took.startswith("≥") for took in column(page, "figure"))
    page.click("#clear")
    page.select_option("#state", "ready")
    expect(page.locator(".row .bar.open")).to_have_count(0)


def test_sorting(show):
    times = {"web-10": (50, 9), "web-2": (40, 20), "web-9": (60, 4)}
    page = show(
        rendered(*(builders.pod(n, age=age, ready_after=took) for n, (age, took) in times.items()))
    )
    for order, names in {
        "start time": ["web-9", "web-10", "web-2"],
        "slowest first": ["web-2", "web-10", "web-9"],
        "name": ["web-2", "web-9", "web-10"],
    }.items():
        page.select_option("#sort", order)
        assert column(page, "name") == names


def test_starts_that_lie_days_apart_are_drawn_from_zero(show):
    page = show(
        rendered(builders.pod("old", age=900_000, ready_after=20), builders.pod(ready_after=10))
    )
    expect(page.locator("#axis")).to_have_value("age")
    old, new = (page.locator(f"#row-{n} .bar").nth(1).bounding_box() for n in (0, 1))
    assert old["x"] == new["x"]
    assert old["width"] == pytest.approx(2 * new["width"], abs=1)


def test_a_click_shows_a_pods_timeline_parts_and_evidence(page):
    page.select_option("#cause", "network/ip-exhausted")
    page.click("#row-1")
    expect(page.locator("#detail-title")).to_have_text(column(page, "name")[1])
    expect(page.locator("#detail")).to_contain_text(
        re.compile("Timeline.*network.*so far.*Parts.*failed ×.*Evidence.*no IP addresses")
    )
    page.click("text=Go to the fix")
    expect(page.locator('[data-cause="network/ip-exhausted"][open] summary')).to_be_focused()


def test_the_chart_counts_the_pods_in_each_stage(page, run):
    page.locator("#flow").press("End")
    pods = Counter(f.stage for f in run[1].findings if f.active for _ in f.objects)
    assert page.locator("#flow-readout span").all_text_contents() == [
        f"{pods[stage]} in {stage}" for stage in ("scheduling", "network")
    ]


def test_a_click_on_a_node_filters_by_it(page):
    page.click("#heat", position={"x": 40, "y": 5})
    assert set(column(page, "on")) == {"worker-1"}
    page.click("#node")
    expect(page.locator("#count")).to_have_text("200 pods")


def test_it_works_by_keyboard_alone(page):
    tab_to(page, "waterfall")
    for key, position in (("End", 200), ("PageUp", 184), ("Home", 1), ("ArrowDown", 2)):
        page.keyboard.press(key)
        expect(selected(page)).to_have_attribute("aria-posinset", str(position))
    page.keyboard.press("Enter")
    expect(page.locator("#detail-title")).to_have_text(column(page, "name")[1])
    page.keyboard.press("Escape")
    expect(page.locator("#waterfall")).to_be_focused()
    tab_to(page, "heat")
    for key in ("Home", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert set(column(page, "on")) == {"worker-2"}
    page.keyboard.type("/no-such-pod")
    expect(page.locator("#text")).to_have_value("no-such-pod")
    tab_to(page, "clear")
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text("200 pods")


def test_ten_thousand_pods_on_five_thousand_nodes_make_few_elements(show, run):
    figures, report = run
    starts = [
        replace(
            start,
            timeline=replace(start.timeline, pod=Ref("Pod", "shop", f"p-{n}"), node=f"n-{n // 2}"),
        )
        for n, start in enumerate(figures.starts * 50)
    ]
    text = html.render(report, starts)
    assert len(text) < 300 * len(starts)
    page = show(text)
    page.select_option("#sort", "name")
    page.locator("#waterfall").evaluate("list => list.scrollTo(0, list.scrollHeight / 2)")
    expect(page.locator("#row-5000 .name")).to_have_text("p-5000")
    assert page.locator(".row").count() <= 32
    assert page.locator("*").count() < 1500
    page.locator("#heat").press("End")
    page.keyboard.press("Enter")
    assert column(page, "name") == ["p-9998", "p-9999"]


def test_it_follows_the_systems_theme_until_switched(show):
    text = rendered(builders.pod())
    light, dark = show(text), show(text, scheme="dark")
    background = light.evaluate("() => getComputedStyle(document.body).backgroundColor")
    expect(dark.locator("body")).not_to_have_css("background-color", background)
    dark.click("#theme")
    expect(dark.locator("body")).to_have_css("background-color", background)


def test_a_narrow_window_does_not_scroll_sideways(show):
    page = show(rendered(*rollout(60, 24), builders.pod("x" * 253, node="n" * 253)), width=360)
    page.click("#worst button >> nth=0")
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360


def test_pastes_without_times_or_pods_still_make_a_page(show):
    for paste in sorted((CASES / "pasted").iterdir())[::3]:
        page = show(unstall("why", "-o", "html", "-f", paste).out)
        expect(page.locator("h1")).not_to_be_empty()
        if page.locator(".row").count():
            page.click("#row-0")
            expect(page.locator("#detail")).to_be_visible()


@pytest.mark.parametrize("width", [360, 1280])
def test_what_a_root_holds_up_is_indented_below_it_and_opens(show, width):
    page = show(html.render(linked.ranked(*linked.chain(20)), ()), width=width)
    boxes = [card.bounding_box() for card in page.locator(".finding").all()]
    lefts, tops = ([box[edge] for box in boxes] for edge in "xy")
    assert tops == sorted(set(tops))
    assert lefts[:6] == sorted(set(lefts))
    assert page.evaluate("() => document.documentElement.scrollWidth") == width
    page.get_by_text("deployment/c2, 0 of 1").click()
    expect(page.get_by_text("First fix what holds it up: deployment/c1 in shop.")).to_be_visible()
    page.get_by_text("and 7 more").click()
    expect(page.get_by_text("deployment/c19 in shop")).to_be_visible()
