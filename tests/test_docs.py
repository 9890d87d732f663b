"""The manual against the code."""

import re
from typing import get_args

import pytest

from agent.cli.root import root
from agent.core.resources import data_folder
from agent.events import Checkpoint, Delta, Event, Status
from agent.tools.registry import all_tools
from tests.release.surface import recorded

DOCS = data_folder("docs")
README = DOCS.parent / "README.md"
REFERENCE = (DOCS / "commands.md").read_text()


def test_the_reference_lists_every_command_and_flag_of_a_run():
    flags = [flag for option in root.get_command(None, "fix").params[1:] for flag in option.opts]
    names = [f"agent {name}" for name in root.list_commands(None)]

    assert [word for word in [*names, *flags] if f"`{word}" not in REFERENCE] == []


def test_the_reference_lists_every_event_and_status():
    printed = {kind.type for kind in Event.__subclasses__() if kind not in (Delta, Checkpoint)}

    assert [word for word in [*printed, *get_args(Status)] if f"`{word}`" not in REFERENCE] == []


def test_the_reference_gives_each_tools_arguments():
    """A new tool needs no row at once, since `agent tool` lists it. Any row that it has must be right."""
    described = {*re.findall(r"`(\w+)\(", REFERENCE.partition("## Tools")[2]), *recorded("tools")}
    usages = [f"{name}({', '.join(all_tools()[name].wording.arguments)})" for name in described]

    assert [usage for usage in usages if usage not in REFERENCE] == []


@pytest.mark.parametrize("page", [README, *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page_and_ci_runs_its_test_command():
    text = README.read_text()
    (test_command,) = [line for line in text.splitlines() if ".venv/bin/pytest" in line]

    assert [page.name for page in DOCS.glob("*.md") if f"docs/{page.name}" not in text] == []
    assert test_command in (DOCS.parent / ".ci/run").read_text()
