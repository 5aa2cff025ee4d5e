"""The manual's examples run as they stand, and print what it shows."""

import re

import pytest
from manual import ALICE, CONSOLE, PAGES, PYTHON, SHELL, with_output

WITH_EXAMPLES = [
    page
    for page in PAGES
    if any(kind.search(page.read_text("utf-8")) for kind in (CONSOLE, PYTHON, SHELL))
]


def comparable(source):
    """Speeds differ, and so does all that is printed about another text."""
    if not ALICE.exists():
        source = CONSOLE.sub("", source)
        source = PYTHON.sub(lambda block: block[1 if '"good.txt"' in block[1] else 0], source)
    return re.sub(r"[\d.,]+ [kM]B/s", "", source)


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples(page, folder):
    assert comparable(with_output(page, folder)) == comparable(page.read_text("utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]+)#?([\w-]*)\)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
