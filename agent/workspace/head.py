"""Which branch and commit a repository is on."""

from pathlib import Path

from agent.core.errors import UsageError
from agent.core.outcome import Head
from agent.workspace.git import Git


def read_head(root: Path) -> Head | None:
    if not (root / ".git").exists():
        return None
    git = Git(root)
    # This fails before the first commit, when there are no files that a switch of branch could replace.
    found = git.lookup("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split("\n")
    if len(found) != 2:
        return None
    commit, name = found
    return Head("" if name == "HEAD" else name.removeprefix("refs/heads/"), commit)


def refuse_other_branch(root: Path, then: Head | None) -> None:
    """Files that were saved on one branch must not be put back on another."""
    now = read_head(root)
    if then is None or now is None or then.commit == now.commit:
        return
    if then.branch == now.branch and (now.branch or _descends(root, now, then)):
        return
    raise UsageError(
        f"Nothing was restored: the changes began on {_describe(then)}, and the repository is now on "
        f"{_describe(now)}. Switch back first, with: git checkout {then.branch or then.commit[:12]}"
    )


def _descends(root: Path, later: Head, earlier: Head) -> bool:
    return Git(root).attempt("merge-base", "--is-ancestor", earlier.commit, later.commit).returncode == 0


def _describe(head: Head) -> str:
    return f"branch {head.branch}" if head.branch else f"commit {head.commit[:12]}"
