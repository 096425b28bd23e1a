"""The manual's examples run, and it keeps up with the product."""

import re
import shlex
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import duckdb
import pytest

from dbsample.cli import commands
from dbsample.methods import METHODS
from dbsample.reading import Reading
from dbsample.spec import Spec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def shop_commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [line for line in lines if re.match(r"dbsample (sample|explain|sql|evaluate|coverage) shop.duckdb", line)]


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p.name != "scale.md" and (blocks(p, "python") or shop_commands(p))],
    ids=lambda p: p.name,
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect("shop.duckdb") as shop:
        shop.execute((ROOT / "sql" / "demo.sql").read_text())
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})
    for line in shop_commands(page):
        subprocess.run([sys.executable, "-m", *shlex.split(line, comments=True)], check=True, capture_output=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)[^)]*\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()


def test_every_option_method_and_command_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    options = [option.name for option in (*fields(Spec), *fields(Reading)) if option.metadata]
    assert [name for name in (*options, *METHODS) if f"`{name}`" not in manual] == []
    assert [name for name in commands.commands if f"dbsample {name}" not in manual] == []
