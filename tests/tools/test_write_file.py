from codecs import BOM_UTF8

import pytest

from agent.core.errors import ToolError
from agent.tools.read_file_lines import read_file_lines
from agent.tools.write_file import preview, write_file


def test_a_new_file_is_written_as_given(context, repo):
    previewed = preview(context, "a/b c/é.bat", "x\r\ny")
    assert not (repo.root / "a").exists()
    assert write_file(context, "a/b c/é.bat", "x\r\ny") == previewed
    assert previewed.text == "Created a/b c/é.bat (2 lines)"
    assert (repo.root / "a/b c/é.bat").read_bytes() == b"x\r\ny"


def test_an_empty_file_can_be_made(context, repo):
    assert write_file(context, "__init__.py", "").edits[0].path == "__init__.py"
    assert repo.read("__init__.py") == ""


@pytest.mark.parametrize("content", ["x\ncaf\ufffd\nz\n", "\ufeffx\r\ncaf\ufffd\r\nz\r\n"])
def test_overwriting_keeps_the_files_style(context, repo, content):
    path = repo.write("a.txt", BOM_UTF8 + b"a\r\ncaf\xe9\r\n")
    path.chmod(0o750)
    assert write_file(context, "a.txt", content).text == "Rewrote a.txt:1,3"
    assert path.read_bytes() == BOM_UTF8 + b"x\r\ncaf\xe9\r\nz\r\n"
    assert path.stat().st_mode & 0o777 == 0o750


def test_the_same_text_is_no_edit(context, repo):
    repo.write("a.txt", "a\r\n")
    outcome = write_file(context, "a.txt", "a\n")
    assert (outcome.ok, outcome.edits) == (True, ())


@pytest.mark.parametrize("first_try", [write_file, preview])
def test_a_file_that_changed_since_is_refused_once(context, repo, first_try):
    write_file(context, "a.txt", "a\n")
    repo.write("a.txt", "mine\n")
    with pytest.raises(ToolError, match="changed since you read it"):
        first_try(context, "a.txt", "b\n")
    assert repo.read("a.txt") == "mine\n"
    assert write_file(context, "a.txt", "b\n").ok


def test_a_redaction_mark_never_replaces_a_value(context, repo):
    repo.write("a.py", "KEY = 'made-up'\n")
    with pytest.raises(ToolError, match="hides a secret"):
        write_file(context, "a.py", "KEY = '[REDACTED:secret]'\nb = 1\n")
    assert repo.read("a.py") == "KEY = 'made-up'\n"


def test_an_invented_path_replaces_only_a_file_that_the_model_has_seen(context, repo):
    repo.write("README.md", "mine\n")
    with pytest.raises(ToolError, match="relative to its root"):
        write_file(context, "/testbed/docs/README.md", "new\n")
    assert repo.read("README.md") == "mine\n"
    read_file_lines(context, "/testbed/README.md")
    assert write_file(context, "/testbed/README.md", "new\n").text == "Rewrote README.md:1"
