"""The code in the README and the docs runs, each page's blocks in order, and their links lead somewhere."""

import re
import shlex

import pytest

import jaxenv
from docs.catalogue import make as catalogue
from jaxenv.cli import main
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def marks_of(page):
    if page.name == "README.md":  # quick, and as a user runs it
        return []
    if page.name == "devices.md":  # it compares the bits of two programs
        return [pytest.mark.slow]
    return [pytest.mark.slow, pytest.mark.unoptimised]


def pages_with(language):
    return pytest.mark.parametrize(
        "page",
        [
            pytest.param(page, id=page.name, marks=marks_of(page))
            for page in PAGES
            if blocks(page, language) and page.name != "rllib.md"  # which tests/rllib runs
        ],
    )


@pages_with("python")
@pytest.mark.usefixtures("own_registry")
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for number, block in enumerate(blocks(page, "python"), 1):
        exec(compile(block, f"{page.name}, block {number}", "exec"), names)


@pytest.mark.slow
@pytest.mark.earlier_generator
def test_command_lines_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("jaxenv ")]
    assert commands
    assert [command for command in commands if main(command) != 0] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r'(?:\]\(|src=")(?!https?:|#)([^)#"\s]+)', page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.slow
@pytest.mark.unoptimised
def test_the_catalogue_is_what_the_registry_gives():
    written = {page.name: page.read_text(encoding="utf-8") for page in catalogue.HERE.glob("*.md")}
    assert written == catalogue.pages(), "run: python -m docs.catalogue.make"
    assert [id for id in jaxenv.list_envs() if f"`{id}`" not in written["README.md"]] == []
