import pytest

from agent.core.errors import ToolError
from agent.tools.patch_file import patch_file

HEADER = "--- a/a.txt\n+++ b/a.txt\n"
UNENDED = "\\ No newline at end of file\n"
DIFFS = {
    "wrong numbers": ("a\nb\nc\n", f"{HEADER}@@ -40,9 +7,1 @@\n a\n-b\n+x\n", "a\nx\nc\n"),
    "no numbers": ("a\nb\n", "@@ ... @@\n-b\n+x", "a\nx\n"),
    "no header at all": ("a\nb\n", " a\n-b\n+x\n", "a\nx\n"),
    "fenced": ("a\n", f"```diff\n{HEADER}@@\n-a\n+x\n```\n", "x\n"),
    "envelope": ("a\n", "*** Begin Patch\n*** Update File: a.txt\n@@\n-a\n+x\n*** End Patch", "x\n"),
    "context without its space": ("a\n\nb\n", "@@\na\n\n-b\n+x\n", "a\n\nx\n"),
    "whole lines only": ("ab\nb\n", "@@\n-b\n+x\n", "ab\nx\n"),
    "a number picks among equals": ("a\nb\na\n", "@@ -3 +3 @@\n-a\n+x\n", "a\nb\nx\n"),
    "numbers move with hunks": ("b\na\na\n", "@@ -1 +1,2 @@\n b\n+c\n@@ -3 +4 @@\n-a\n+x\n", "b\nc\na\nx\n"),
    "insertion by number": ("a\nb\n", "@@ -1,0 +2 @@\n+x\n", "a\nx\nb\n"),
    "after an unended line": ("a", "@@ -1,0 +2 @@\n+x\n", "a\nx"),
    "looks like a header": ("-- a\nb\n", "@@\n--- a\n+++ x\n b\n", "++ x\nb\n"),
    "stays unended": ("a\nb", "@@\n-b\n+x\n", "a\nx"),
    "gains a newline": ("a", f"@@\n-a\n{UNENDED}+a\n", "a\n"),
    "loses its newline": ("a\n", f"@@\n-a\n+a\n{UNENDED}", "a"),
    "spaces for tabs": ("f\n\ta\n", "@@\n f\n-    a\n+    b\n", "f\n\tb\n"),
    "crlf": ("a\r\nb\r\n", "@@\n a\n+x\n b\n", "a\r\nx\r\nb\r\n"),
}


@pytest.mark.parametrize(("before", "patch", "after"), DIFFS.values(), ids=DIFFS)
def test_diffs_as_models_write_them(context, repo, before, patch, after):
    path = repo.write("a.txt", before)
    assert patch_file(context, "a.txt", patch=patch).ok
    assert path.read_bytes() == after.encode()


def test_gits_own_diff_of_several_files(context, repo):
    for name in ("b/é x.txt", "gone.txt"):
        repo.write(name, f"{name}\n")
    repo.commit()
    repo.write("b/é x.txt", "changed\n")
    repo.write("new/file.txt", "new")
    (repo.root / "gone.txt").unlink()
    repo.commit()
    patch = repo.git("diff", "HEAD~", "HEAD")
    repo.git("revert", "--no-commit", "HEAD")
    outcome = patch_file(context, patch=patch)
    assert outcome.text == "Patched b/é x.txt:1\nDeleted gone.txt\nCreated new/file.txt (1 line)"
    repo.git("add", "-A")
    assert repo.git("diff", "HEAD") == ""


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ("Please fix it", "not a unified diff"),
        ("@@\n-a\n+x\n", "names no file"),
        (f"{HEADER}@@\n a\n", r"no - or \+ lines"),
        (f"{HEADER}@@ -2 +2 @@\n-a\n+x\n", "at lines 1, 3"),
        (f"{HEADER}@@\n+x\n", "does not say where"),
        ("--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@\n+x\n", "exists already"),
        ("--- a/a.txt\n+++ /dev/null\n@@\n-b\n", "does not hold all"),
        ("--- a/a.txt\n+++ b/c.txt\n@@\n-b\n+x\n", "cannot move"),
        (f"{HEADER}@@\n-b\n+x\ndiff --git a/c b/d\nrename from c\nrename to d\n", "only change lines"),
        (f"{HEADER}@@\n-b\n+x\n--- /dev/null\n+++ b/../c\n@@\n+x\n", "outside"),
        (
            f"{HEADER}@@\n-b\n+x\n--- /dev/null\n+++ b/c\n@@\n+x\n--- /dev/null\n+++ b/c/d\n@@\n+x\n",
            "cannot both be files",
        ),
    ],
)
def test_a_bad_diff_changes_nothing(context, repo, patch, message):
    repo.write("a.txt", "a\nb\na\n")
    with pytest.raises(ToolError, match=message):
        patch_file(context, patch=patch)
    assert repo.read("a.txt") == "a\nb\na\n"
    assert sorted(path.name for path in repo.root.iterdir()) == [".git", "a.txt"]
