"""What the pages name exists: links, anchors, source files and flags. And every page and flag is named."""

import re
import subprocess

import pytest
from manual import PAGES, commands_of, prose_of, text_of

FLAG = r"(?<![\w-])-[a-z][A-Za-z_-]*(?![\w=-])"
TO_BE_WRITTEN = {"src/layers/glu.cpp", "src/heads/centre.h"}  # by the reader of "Add a layer" and "Add a head"


def links_of(page):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page))


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def flags_in(prose):
    return {flag for span in re.findall(r"`(-[^`]*)`", prose) for flag in re.findall(FLAG, span)}


def first_cells(prose):
    return " ".join(re.findall(r"^\| (`-.*?) \|", prose, re.MULTILINE))


def said_by(*words):
    return subprocess.run(
        words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout


def flags_in_help(*words):
    return set(re.findall(r"^  (-[\w-]+)", said_by(*words, "--help"), re.MULTILINE)) - {"-help"}


@pytest.fixture(scope="module")
def flags(detector):
    """Those of each command."""
    names = re.findall(r"^  (\w+)  ", said_by(detector, "--help"), re.MULTILINE)
    return {name: flags_in_help(detector, name) for name in names}


@pytest.fixture(scope="module")
def darknet_flags(root):
    """Those that every command accepts, if only to ignore them."""
    return {
        f"-{name}" for name in re.findall(r'^    \{"(\w+)", "', (root / "src/darknet/dialect.cpp").read_text(), re.M)
    }


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(root, page):
    for link in links_of(page):
        path, _, anchor = link.partition("#")
        target = (root / page).parent / path if path else root / page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


@pytest.mark.parametrize("page", PAGES)
def test_the_source_files_exist(root, page):
    paths = set(re.findall(r"`((?:src|tests|tools|cmake|docs)/[\w./*-]*[\w*])/?`", prose_of(page))) - TO_BE_WRITTEN
    assert [path for path in paths if not any(root.glob(path))] == []


def test_the_readme_lists_every_page():
    assert {page for page in PAGES if page.startswith("docs/")} - set(links_of("README.md")) == set()


def test_the_reference_has_just_the_flags_of_each_command(flags):
    common, *sections = re.split(r"^## `(\w+)`$", prose_of("docs/commands.md"), flags=re.MULTILINE)
    sections = dict(zip(sections[::2], sections[1::2], strict=True))
    assert list(sections) == list(flags)
    for name, section in sections.items():
        assert flags[name] - flags_in(first_cells(common)) - flags_in(section) == set(), f"undocumented in {name}"
        assert flags_in(first_cells(section)) - flags[name] == set(), f"unknown to {name}"


def test_scenes_has_just_the_flags_of_its_page(detector):
    assert flags_in(first_cells(prose_of("docs/scenes.md"))) == flags_in_help(detector.parent / "scenes")


def test_each_of_darknets_flags_is_accounted_for(darknet_flags):
    assert "-dont_show" in darknet_flags
    assert darknet_flags - flags_in(text_of("docs/from-darknet.md")) == set()


@pytest.mark.parametrize("page", PAGES)
def test_the_flags_exist(detector, flags, darknet_flags, page):
    known = darknet_flags.union(*flags.values(), flags_in_help(detector.parent / "scenes"))
    assert flags_in(prose_of(page)) - known == set()
    # This is all that checks a marked command.
    for command in commands_of(page):
        for name, rest in re.findall(r"\bdetector (\w+)([^|;&]*)", command.text):
            assert set(re.findall(FLAG, rest)) - flags[name] - darknet_flags == set(), command.text
