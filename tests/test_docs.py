"""The examples in the README, the manual and the docstrings run as written."""

import doctest
import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

import hedonet
from hedonet.cli import main

PROJECT = Path(__file__).parent.parent
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    outcome = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert (outcome.failed, outcome.attempted > 0) == (0, "```python" in text)
    for plan in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        Path("example.toml").write_text(plan, encoding="utf-8")
    for command in re.findall(r"^hedonet (.*)$", text, re.MULTILINE):
        assert main(shlex.split(command)) == 0
    for target in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / target).exists()


def test_docstrings():
    names = [module.name for module in pkgutil.walk_packages(hedonet.__path__, "hedonet.")]
    outcomes = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(outcome.failed for outcome in outcomes) == 0
    assert sum(outcome.attempted for outcome in outcomes) > 40


def test_the_reference_has_every_public_name_once():
    page = (PROJECT / "docs" / "reference.md").read_text(encoding="utf-8").split("\n## ")[0]
    rows = re.findall(r"^\| \[.*", page, re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", "".join(rows))) == hedonet.__all__


def test_the_citation_is_of_this_version():
    citation = (PROJECT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"\nversion: {hedonet.__version__}\n" in citation
