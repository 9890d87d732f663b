"""Skills: folders with a SKILL.md. The prompt lists them, and a body is read only when it is wanted."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from agent.code.source_file import refuse_binary
from agent.core.clipping import clip
from agent.core.errors import ToolError, UsageError
from agent.core.resources import phrases
from agent.engine.inputs.instruction_files import NOT_UTF8, as_prose
from agent.settings.locations import config_folder
from agent.workspace.paths import Paths, real

MAX_SKILL_BYTES = 200_000
MAX_LISTED = 100
_DESCRIPTION_CHARACTERS = 250
_SHARED_PLACES = (".agents/skills", ".claude/skills")
_NAME = re.compile(r"[\w:-]{1,64}")
_COMMAND = re.compile(rf"/({_NAME.pattern})(?:\s+(.*))?", re.DOTALL)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    """Instructions for one kind of task, which the model or the user can call up."""

    name: str
    description: str
    path: Path
    """Of its SKILL.md."""
    listed: bool = True
    """False for a skill that only the user may call."""


def find_skills(root: Path, warn: Callable[[str], None] = lambda _: None) -> list[Skill]:
    """In order of name. The repository's skill wins over the user's of the same name."""
    skills: dict[str, Skill] = {}
    paths = Paths(root)
    own = [root / place for place in (".farthing/skills", *_SHARED_PLACES)]
    for place in (*own, *_user_places()):
        for file in _skill_files(place):
            try:
                if place in own:
                    paths.for_reading(str(file))
                skill = _read(real(file.parent) / file.name, warn)
            except ToolError as error:
                warn(f"Left out the skill in {file.parent}: {error}")
            else:
                skills.setdefault(skill.name, skill)
    return [skills[name] for name in sorted(skills)]


def offer_skills(paths: Paths, warn: Callable[[str], None] = lambda _: None) -> str:
    """Opens the skills' folders for reading, and returns their list for the system prompt."""
    skills = find_skills(paths.root, warn)
    words = phrases("guidance")
    for skill in skills:
        paths.allow_reading(skill.path.parent)
        # The file itself may be a link, and what lies beside its target stays closed.
        paths.allow_reading(skill.path)
    lines = [
        words["skill"].format(name=skill.name, path=paths.name(skill.path), description=skill.description)
        for skill in skills
        if skill.listed
    ]
    if len(lines) > MAX_LISTED:
        warn(f"Only the first {MAX_LISTED} of {len(lines)} skills are listed for the model.")
    return "\n".join([words["skills"], *lines[:MAX_LISTED]]) if lines else ""


def invocation(skill: Skill, arguments: str) -> str:
    """The message that `/name arguments` stands for."""
    try:
        _, body = _split(_text(skill.path))
    except ToolError as error:
        raise UsageError(str(error)) from None
    body = body.replace("$ARGUMENTS", arguments)
    words = phrases("guidance")["invocation"]
    return words.format(name=skill.name, arguments=arguments, folder=skill.path.parent, body=body)


def expand_skill(text: str, root: Path) -> str:
    """A message that calls a skill becomes its invocation. Any other stays as it is."""
    if called := _COMMAND.fullmatch(text.strip()):
        for skill in find_skills(root):
            if skill.name == called[1]:
                return invocation(skill, called[2] or "")
    return text


def _user_places() -> list[Path]:
    """FARTHING_HOME stands for a whole set-up, so with it nothing comes from other agents' folders."""
    shared = () if os.environ.get("FARTHING_HOME") else _SHARED_PLACES
    return [config_folder() / "skills", *(Path.home() / place for place in shared)]


def _skill_files(place: Path) -> Iterator[Path]:
    try:
        folders = sorted(place.iterdir())
    except OSError:
        folders = []
    return filter(os.path.isfile, (folder / "SKILL.md" for folder in folders))


def _read(file: Path, warn: Callable[[str], None]) -> Skill:
    text = _text(file)
    if "\ufffd" in text:
        warn(NOT_UTF8.format(name=file))
    front, body = _split(text)
    if text.lstrip().startswith("---") and not _FRONT_MATTER.match(text):
        raise ToolError(f"The front matter of {file.name} has no closing line of three dashes.")
    if not text.strip():
        raise ToolError(f"{file.name} is empty.")
    fields = _fields(front)
    names = (fields.get("name", ""), file.parent.name, re.sub(r"\W+", "-", file.parent.name)[:64])
    name = next(filter(_NAME.fullmatch, names))
    description = fields.get("description") or body.partition("\n")[0].lstrip("# ")
    listed = fields.get("disable-model-invocation", "").lower() not in ("true", "yes", "on")
    return Skill(name, clip(description, _DESCRIPTION_CHARACTERS), file, listed)


def _text(file: Path) -> str:
    refuse_binary(file, file.name)
    if file.stat().st_size > MAX_SKILL_BYTES:
        raise ToolError(f"{file.name} is over {MAX_SKILL_BYTES:,} bytes. Move detail to files beside it.")
    return as_prose(file.read_bytes())


def _split(text: str) -> tuple[str, str]:
    """The front matter and the body."""
    found = _FRONT_MATTER.match(text)
    return (found[1], text[found.end() :].strip()) if found else ("", text.strip())


def _fields(front_matter: str) -> dict[str, str]:
    import yaml

    try:
        values = yaml.load(front_matter, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        # Many skills have an unquoted colon in one value, which other agents accept. The rest are still YAML.
        entries = re.split(r"\n(?=[\w-]+:)", front_matter)
        if len(entries) > 1:
            return {key: value for entry in entries for key, value in _fields(entry).items()}
        key, _, value = front_matter.partition(":")
        values = {key: " ".join(value.split())}
    pairs = values.items() if isinstance(values, dict) else ()
    return {key: value.strip() for key, value in pairs if isinstance(value, str)}
