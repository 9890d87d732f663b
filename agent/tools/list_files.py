"""The files in a folder or under a glob, a line to a folder, with big folders summarised."""

import json
from collections import Counter, deque
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from agent.code.ripgrep import repository_files
from agent.code.scope import find_scope
from agent.core.file_kinds import is_vendored
from agent.core.outcome import Outcome, handle_of
from agent.core.tokens import count_tokens, fits
from agent.core.traits import Traits
from agent.tools.answers import call, counted, leading
from agent.tools.base import Declaration, ToolContext, tool


@dataclass
class _Folder:
    """A folder in a listing. An open one has a line of its own."""

    prefix: str
    total: int = 0
    files: list[str] = field(default_factory=list)
    folders: dict[str, "_Folder"] = field(default_factory=dict)
    is_open: bool = False
    names_shown: int = 0

    def line(self) -> str:
        """Its files, and those of its folders that have no line of their own."""
        closed = [
            f"{_quoted(name)}/({each.total})" for name, each in self.folders.items() if not each.is_open
        ]
        names = [*closed, *map(_quoted, self.files)]
        shown = names[: self.names_shown]
        if hidden := names[self.names_shown :]:
            kinds = Counter(PurePosixPath(name).suffix for name in self.files[-len(hidden) :])
            common = ", ".join(f"{count} {suffix:.12}" for suffix, count in kinds.most_common(3) if suffix)
            shown.append(f"+{len(hidden)} more" + (f" ({common})" if common else ""))
        return f"{_quoted(self.prefix) or './'}: {' '.join(shown)}" if shown else ""

    def lines(self) -> list[str]:
        lines = []
        pending = [self]
        while pending:
            folder = pending.pop()
            lines.append(folder.line())
            pending += [each for each in reversed(folder.folders.values()) if each.is_open]
        return list(filter(None, lines))


# It is spare because read_file_lines lists a folder or a glob too.
@tool(Declaration(Traits("read", "search", shortens_output=True), is_spare=lambda setup: True))
def list_files(context: ToolContext, path: str = ".") -> Outcome:
    scope = find_scope(context.paths, path)
    names = list(filter(scope.covers, repository_files(context.paths, scope.base)))
    if not names:
        return Outcome(("No files match." if scope.glob else "No files, or only ignored ones.",))
    raw = "\n".join(names)
    if not context.policy.compact_tool_result or len(names) == 1:
        return Outcome((raw,))
    root = _tree(names, scope.prefix)
    note = (
        f"{counted(len(names), 'file')}; name/(N) is a folder of N. List one, or all: "
        f"{call('read_output', handle=handle_of(raw))}"
    )
    cap = context.policy.search_tokens
    if _open_folders(root, cap - count_tokens(note)):
        return Outcome(("\n".join(root.lines()),), raw=raw)
    return Outcome(("\n".join([*leading(root.lines(), cap, beside=note), note]),), raw=raw)


def _quoted(name: str) -> str:
    return name if name.isprintable() and " " not in name else json.dumps(name, ensure_ascii=False)


def _tree(names: list[str], prefix: str) -> _Folder:
    root = _Folder(prefix)
    for name in names:
        *parents, file = name.removeprefix(prefix).split("/")
        folder = root
        for parent in parents:
            if parent not in folder.folders:
                folder.folders[parent] = _Folder(f"{folder.prefix}{parent}/")
            folder = folder.folders[parent]
            folder.total += 1
        folder.files.append(file)
    return root


def _open_folders(root: _Folder, cap: int) -> bool:
    """Opens folders while they fit, shallow ones first. Returns whether every name is shown."""
    root.names_shown = len(root.files) + len(root.folders)
    while root.names_shown and not fits(root.line(), cap):
        root.names_shown = min(root.names_shown * 3 // 4, cap // 8)
    if root.names_shown < len(root.files) + len(root.folders):
        return False
    cap -= count_tokens(root.line())
    complete = True
    pending = deque(root.folders.values())
    aside = deque[_Folder]()
    while pending or aside:
        folder = (pending or aside).popleft()
        folder.names_shown = len(folder.files) + len(folder.folders)
        cost = count_tokens(folder.line()) + 1 if folder.names_shown <= cap else cap + 1
        if cost > cap:
            complete = False
            continue
        folder.is_open = True
        cap = cap - cost
        for each in folder.folders.values():
            (aside if is_vendored(each.prefix) else pending).append(each)
    return complete
