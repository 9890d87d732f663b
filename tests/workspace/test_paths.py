import os
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.errors import ToolError
from agent.workspace.paths import Paths


@pytest.fixture
def paths(repo, tmp_path):
    for name in (".env", ".env.example", "a.py", "tests/test_a.py", "deploy/id_rsa"):
        repo.write(name, "x")
    links = {"out": tmp_path, "loop": "loop", "alias": ".env", "git": ".git", "t": "tests"}
    for name, target in links.items():
        (repo.root / name).symlink_to(target)
    os.mkfifo(repo.root / "pipe")
    return Paths(repo.root, protect=["./tests"])


def test_spellings_of_a_file_have_one_name(paths):
    spellings = ("a.py", "./a.py", "tests/../a.py", "out/repo/a.py", str(paths.root / "a.py"))
    assert {paths.name(paths.for_writing(spelling)) for spelling in spellings} == {"a.py"}


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        *((name, "outside") for name in ("../x", "/etc/hostname", "out/x")),
        *((name, "secrets") for name in (".env", "alias", "deploy/id_rsa", "sub/.ENV.local")),
        ("", "empty"),
        ("a\0b", "NUL"),
        ("a\ud800", "character"),
        ("new/" + "x" * 300, "too long"),
        ("loop/x", "symbolic links"),
        ("loop/../out/x", "symbolic links|outside"),
        ("pipe", "not a regular file"),
    ],
)
def test_refused_for_reading(paths, spelling, message):
    with pytest.raises(ToolError, match=message):
        paths.for_reading(spelling)


@pytest.mark.parametrize(
    "spelling",
    [".git/config", ".GIT/x", "sub/.git", "git/hooks/x", ".farthing/config.toml", "t/new.py", "tests/x"],
)
def test_readable_but_not_writable(paths, spelling):
    paths.for_reading(spelling)
    with pytest.raises(ToolError):
        paths.for_writing(spelling)


@given(
    st.lists(st.sampled_from(["..", ".", "out", "loop", "git", "t", "repo", "a.py", "new", ""]), max_size=6)
)
def test_no_spelling_leads_a_write_astray(paths, parts):
    with suppress(ToolError):
        inside = paths.for_writing("/".join(parts)).resolve().relative_to(paths.root)
        assert ".git" not in inside.parts and inside.parent.parts[:1] != ("tests",)


def test_examples_allowed_secrets_and_a_folder_named_env_are_readable(repo, paths):
    repo.write("sub/.env/lib.py", "")
    assert paths.for_reading(".env.example").exists() and paths.for_reading("sub/.env").exists()
    assert Paths(repo.root, allow_secret_files=[".env"]).for_reading("alias").name == ".env"


def test_our_own_folder_is_off_limits_inside_the_repository_but_may_hold_it(repo, monkeypatch):
    monkeypatch.setenv("FARTHING_HOME", str(repo.root / "state"))
    with pytest.raises(ToolError):
        Paths(repo.root).for_writing("state/ledger.db")
    monkeypatch.setenv("FARTHING_HOME", str(repo.root.parent))
    assert Paths(repo.root).for_writing("state/ledger.db")


def test_names_protected_later_are_literal(repo, paths):
    repo.write("[a].py", "")
    paths.protect_files(["[a].py"])
    assert paths.is_protected("[a].py") and not paths.is_protected("a.py")
    assert set(paths.protected_files()) == {repo.root / "[a].py", repo.root / "tests"}


def test_a_folder_opened_for_reading_is_not_writable(paths, tmp_path):
    paths.allow_reading(tmp_path / "docs")
    assert paths.for_reading("../docs/a.md")
    with pytest.raises(ToolError, match="outside"):
        paths.for_writing("../docs/a.md")


def test_an_invented_root_stands_for_the_repository_but_a_real_folder_never_does(repo, tmp_path):
    repo.write("a.py", "")
    deep, paths = repo.write("src/a.py", ""), Paths(repo.root, protect=["/a.py"])

    assert paths.for_writing("/path/to/src/a.py") == deep
    assert paths.for_reading("/a.py") == repo.root / "a.py"
    nested = repo.write("invented/a.py", "")
    assert paths.for_reading("/invented/a.py") == nested
    for spelling in ("/path/to/new.py", str(tmp_path / "a.py"), "/path/to/a.py", "/path/../src/a.py"):
        with pytest.raises(ToolError):
            paths.for_writing(spelling)
