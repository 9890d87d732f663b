import os
import shutil
from dataclasses import replace

import pytest

from agent.core.errors import ToolError
from agent.core.outcome import handle_of
from agent.core.tokens import count_tokens
from agent.tools.search_text import search_text


def test_hits_are_grouped_by_file_and_definition(context, repo):
    repo.write("a.py", "import pin\nclass A:\n    def go(self):\n        return pin\n")
    repo.write("my notes é.txt", "\ufeffpin\r\n")
    expected = "a.py\n1:import pin\n[A.go 3-4]\n 4:return pin\nmy notes é.txt\n1:pin"
    assert search_text(context, "pin$").text == expected


@pytest.mark.parametrize(
    ("pattern", "remark"),
    [
        ("go(x", "Not a valid regex (unclosed group)"),
        ("go(x)", "as literal"),
        ("GO", "case"),
        (r"a\|go", "as |"),
    ],
)
def test_what_was_probably_meant_is_tried_and_named(context, repo, pattern, remark):
    repo.write("a.txt", "go(x)\n")
    first, *rest = search_text(context, pattern).text.splitlines()
    assert remark in first and rest == ["a.txt", "1:go(x)"]


def test_a_pattern_may_span_lines(context, repo):
    repo.write("a.txt", "one\ntwo\n")
    assert search_text(context, r"one\ntwo").text == "a.txt\n1:one\n2:two"


def test_patterns_and_paths_are_never_flags(context, repo):
    repo.write("-", "--version\n")
    assert search_text(context, "--version", "-").text == "-\n1:--version"


def test_a_long_line_is_clipped_around_the_match(context, repo):
    repo.write("a.min.js", "é" * 50_000 + "pin" + "y" * 50_000)
    text = search_text(context, "pin").text
    assert "épiny" in text and len(text) < 200


@pytest.mark.parametrize("files", [1, 5, 300])
def test_too_many_hits_give_counts_and_a_handle(context, repo, files):
    for n in range(files):
        repo.write(f"f{n}.txt", "a pin in a line\n" * (900 // files))
    found = search_text(context, "pin")
    assert count_tokens(found.text) <= context.policy.search_tokens
    assert f"f0.txt ({900 // files})" in found.text and handle_of(found.raw) in found.text
    assert len(found.raw.splitlines()) == 900
    context = replace(context, policy=context.policy.model_copy(update={"compact_tool_result": False}))
    assert search_text(context, "pin").text == found.raw


@pytest.mark.parametrize("in_git", [True, False])
def test_only_the_projects_own_files_are_searched(context, repo, tmp_path, monkeypatch, in_git):
    for name in (".github/ci.yml", ".env", "built/a.txt", "sub/.git/config", "../outside/a.txt"):
        repo.write(name, "pin\n")
    repo.write("blob", b"pin\0")
    repo.write(".gitignore", "built/\n")
    repo.write("../.gitignore", "*.yml\n")
    (repo.root / "link").symlink_to(tmp_path / "outside")
    os.mkfifo(repo.root / "pipe")
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(repo.write("../rc", "--follow\n--no-ignore\n")))
    if not in_git:
        shutil.rmtree(repo.root / ".git")
    assert search_text(context, "pin").text == ".github/ci.yml\n1:pin"
    assert search_text(context, "pin", "sub/.git").text == "No matches."
    for path in ("pipe", "link", ".env", "blob"):
        with pytest.raises(ToolError):
            search_text(context, "pin", path)


def test_a_glob_narrows_the_search(context, repo):
    for name in ("src/a.py", "src/a.txt", "b.py"):
        repo.write(name, "pin\n")
    assert search_text(context, "pin", "src/*.py").text == "src/a.py\n1:pin"
