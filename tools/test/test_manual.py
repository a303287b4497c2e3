"""The manual is complete, and its links lead somewhere."""

import re

import python_reference
import reference
from workspace.layout import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_has_every_parameter_launch_argument_command_and_public_name():
    stale = [path.name for path, text in reference.pages().items() if path.read_text() != text]
    assert not stale, "run: ./run exec python tools/reference.py"


def test_every_public_name_explains_each_argument_and_its_result():
    assert not list(python_reference.undocumented())


def test_every_link_leads_somewhere():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_every_page_and_picture_is_linked():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert set((ROOT / "docs").rglob("*.*")) <= linked


def test_the_readme_shows_a_small_film_of_each_robot():
    films = [target for target, _ in links(ROOT / "README.md") if target.suffix == ".gif"]
    assert sorted(film.stem for film in films) == ["batter", "snakeboard", "tail"]
    assert all(film.stat().st_size < 1_000_000 for film in films)
