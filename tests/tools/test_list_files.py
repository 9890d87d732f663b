from dataclasses import replace

import pytest

from agent.core.errors import ToolError
from agent.core.outcome import handle_of
from agent.core.tokens import count_tokens
from agent.tools.list_files import list_files


@pytest.fixture
def project(repo):
    for name in ("a b.md", "src/app/main.py", "src/app/[id].tsx", "src/util.py"):
        repo.write(name, "")


def test_each_folder_takes_one_line(context, project):
    assert list_files(context).text == './: "a b.md"\nsrc/: util.py\nsrc/app/: [id].tsx main.py'


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("*.py", ["src/app/main.py", "src/util.py"]),
        ("src/*.py", ["src/util.py"]),
        ("src/**/*.{tsx,md}", ["src/app/[id].tsx"]),
        ("src/app/[id].tsx", ["src/app/[id].tsx"]),
        ("*.go", ["No files match."]),
    ],
)
def test_globs(context, project, path, names):
    context = replace(context, policy=context.policy.model_copy(update={"compact_tool_result": False}))
    assert list_files(context, path).text.splitlines() == names


def test_a_wrong_folder_gets_the_nearest(context, project):
    with pytest.raises(ToolError, match="Nearest: src/app/"):
        list_files(context, "app")


def test_an_ignored_folder_is_listed_only_when_named(context, repo):
    repo.write("out/.gitignore", "*\n")
    repo.write("out/lib/a.py", "")
    repo.write(".git/info/exclude", "mine\n")
    repo.write("mine", "")
    assert list_files(context).text == "No files, or only ignored ones."
    assert list_files(context, "out/lib").text == "out/lib/a.py"


@pytest.mark.parametrize(("path", "summary"), [(".", "data/(700)"), ("data", " .csv)")])
def test_big_folders_are_summarised(context, repo, project, path, summary):
    for n in range(700):
        repo.write(f"data/row{n}.csv", "")
    listing = list_files(context, path)
    assert summary in listing.text and handle_of(listing.raw) in listing.text
    assert count_tokens(listing.text) <= context.policy.search_tokens
    assert listing.raw.count(".csv") == 700
