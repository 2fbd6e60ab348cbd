import re

import pytest

from tests.docs import manual


def anchors(page):
    found = manual.tokens(page)
    titles = (found[at + 1].content for at, each in enumerate(found) if each.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    inline = (child for token in manual.tokens(page) for child in token.children or ())
    targets = (each.attrs["href"] for each in inline if each.type == "link_open")
    return [target for target in targets if "://" not in target]


def is_broken(page, target):
    path, _, anchor = target.partition("#")
    file = page.parent / path if path else page
    return not file.exists() or (anchor and anchor not in anchors(file))


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    assert [target for target in links(page) if is_broken(page, target)] == []


def test_the_readme_leads_to_every_page():
    readme, *pages = manual.PAGES
    linked = {readme.parent / target.partition("#")[0] for target in links(readme)}
    assert [page.name for page in pages if page not in linked] == []


def test_each_page_that_the_product_names_exists():
    """Advice, comments and the chart name pages by their paths, perhaps with an anchor."""
    files = [
        file
        for folder in ("src", "deploy", "bench")
        for pattern in ("*.py", "*.yaml")
        for file in (manual.ROOT / folder).rglob(pattern)
    ]
    pattern = r"(?<![\w/])docs/[-a-z]+\.md(?:#[-a-z]+)?"
    named = {target for file in files for target in re.findall(pattern, file.read_text())}
    assert named
    assert [target for target in named if is_broken(manual.PAGES[0], target)] == []
