"""What a `path` argument covers: a file, a folder or a glob."""

import re
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from agent.code.missing_paths import no_such_file
from agent.core.errors import ToolError
from agent.workspace.paths import Paths

_MAX_ALTERNATIVES = 64
_MAX_WILDCARDS = 6


@dataclass(frozen=True)
class Scope:
    """A file or a folder, and the glob that narrows it."""

    base: Path
    prefix: str = ""
    """What the names of the files under `base` begin with."""
    glob: GitIgnoreSpec | None = None

    def covers(self, name: str) -> bool:
        return self.glob is None or self.glob.match_file(name.removeprefix(self.prefix))


def find_scope(paths: Paths, spelling: str) -> Scope:
    spelling = spelling or "."
    base = paths.for_reading(spelling)
    glob = None
    if not base.exists():
        parts = spelling.split("/")
        wild = _first_wild_part(paths, parts)
        if wild is None:
            raise no_such_file(paths, spelling)
        base = paths.for_reading("/".join(parts[:wild]) or ".")
        if not base.is_dir():
            raise no_such_file(paths, "/".join(parts[:wild]))
        glob = _compile(("/" if wild else "") + "/".join(parts[wild:]))
    return Scope(base, "" if base == paths.root else paths.name(base) + "/", glob)


def _first_wild_part(paths: Paths, parts: list[str]) -> int | None:
    """A name that exists is no pattern: brackets are common in real ones, such as app/[id]/page.tsx."""
    for at, part in enumerate(parts):
        if re.search(r"[*?\[{]", part) and not paths.for_reading("/".join(parts[: at + 1])).exists():
            return at
    return None


def _compile(glob: str) -> GitIgnoreSpec:
    globs = [glob]
    while len(globs) <= _MAX_ALTERNATIVES and (braces := re.search(r"\{([^{}]*)\}", globs[0])):
        first = globs.pop(0)
        globs += [first[: braces.start()] + each + first[braces.end() :] for each in braces[1].split(",")]
    if len(globs) > _MAX_ALTERNATIVES or any(
        len(re.findall(r"\*+", each)) > _MAX_WILDCARDS for each in globs
    ):
        raise ToolError(f"A glob takes at most {_MAX_WILDCARDS} stars and {_MAX_ALTERNATIVES} alternatives.")
    try:
        # Further down, too, a part such as [id] may be a name as well as a choice of letters.
        as_names = [each.replace("[", r"\[").replace("]", r"\]") for each in globs]
        return GitIgnoreSpec.from_lines([*globs, *as_names])
    except (ValueError, re.error):
        raise ToolError(f"{glob:.200} is not a valid glob. One looks like src/**/*.py.") from None
