"""What a message points at: `@file`, `@file:10-20`, `@folder`, `@Symbol`, and images by path."""

import base64
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from agent.code.ripgrep import Pattern, matching_words
from agent.code.symbol_lookup import find_definitions
from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.resources import phrases
from agent.engine.session import Session
from agent.events import ModelProfile, Observation
from agent.settings.load import expand
from agent.tools.base import ToolContext
from agent.tools.list_files import list_files
from agent.tools.read_file_lines import read_file_lines
from agent.tools.search_symbol import search_symbol
from agent.workspace.paths import Paths

MAX_MENTIONS = 20
MAX_IMAGE_BYTES = 5_000_000
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8)|(?P<webp>RIFF....WEBP)", re.S
)
# Chinese and Japanese are written without spaces, so only ASCII before the sign makes it an address.
_MENTION = re.compile(r'(?<![A-Za-z0-9_.@`])@(?:"([^"\n]{1,1000})"|([^\s，。；：！？、）]{1,1000}))')  # noqa: RUF001
# A terminal quotes a dropped file's path, or escapes its spaces.
_WORD = re.compile(r"""'([^'\n]{1,1000})'(?!\w)|"([^"\n]{1,1000})"|((?:\\ |\S)+)""")
_RANGE = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?")
_SYMBOL = re.compile(r"[^\W\d]\w*(?:(?:\.|::)\w+)*")
_PUNCTUATION = ".,;:!?)"
_DECLARES = (
    r"\b(def|class|fn|func|fun|function|struct|enum|trait|interface|type|const|module) +(\([^)]*\) *)?"
)


@dataclass
class Attached:
    observations: list[Observation] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    """As data URLs."""
    warnings: list[str] = field(default_factory=list)


def attach(session: Session, text: str) -> Attached:
    """A word that names nothing, such as a decorator, stays just a word."""
    context, model, attached = session.bench.context, session.transcript.configured.model, Attached()
    names = list(
        dict.fromkeys(quoted or bare.rstrip(_PUNCTUATION) for quoted, bare in _MENTION.findall(text))
    )
    words = [(a or b or bare.rstrip(_PUNCTUATION)).replace("\\ ", " ") for a, b, bare in _WORD.findall(text)]
    for path in dict.fromkeys(filter(None, (_image(context.paths.root, word) for word in [*names, *words]))):
        try:
            attached.images.append(_data_url(path, model))
        except ToolError as error:
            attached.warnings.append(f"{path.name} was not sent: {error}")
    names = [name for name in names if name and not _image(context.paths.root, name)]
    if len(names) > MAX_MENTIONS:
        attached.warnings.append(f"Only the first {MAX_MENTIONS} @ words were looked up.")
    for name in names[:MAX_MENTIONS]:
        try:
            outcome = _look_up(context, name)
        except ToolError as error:
            attached.warnings.append(f"@{name} was not attached: {error}")
            continue
        if outcome:
            heading = phrases("notices")["mention"].format(name=name)
            outcome = replace(outcome, parts=(heading, *outcome.parts))
            attached.observations.append(Observation("mention", outcome))
    return attached


def symbols_starting(paths: Paths, prefix: str) -> list[str]:
    """Names that follow a defining keyword, shortest first: quick enough to offer while typing."""
    if not re.fullmatch(r"\w{2,100}", prefix):
        return []
    found = matching_words(paths, Pattern(rf"{_DECLARES}(?i:{prefix})\w*"), None, 500)
    return sorted({re.split(r"[ )]", text)[-1] for text in found}, key=lambda name: (len(name), name))


def _look_up(context: ToolContext, name: str) -> Outcome | None:
    root = context.paths.root
    # Unlike Path's, these tests do not raise at a name that is too long.
    if os.path.isdir(root / name):  # noqa: PTH112
        return list_files(context, name)
    if os.path.lexists(root / name):
        return read_file_lines(context, name)
    if (lines := _RANGE.fullmatch(name)) and os.path.lexists(root / lines[1]):
        return read_file_lines(context, lines[1], int(lines[2]), int(lines[3] or lines[2]))
    if _SYMBOL.fullmatch(name) and find_definitions(context.paths, name):
        return search_symbol(context, name)
    return None


def _image(root: Path, word: str) -> Path | None:
    if not word.lower().endswith(_IMAGE_SUFFIXES) or "\0" in word:
        return None
    path = root / expand(word)
    return path if path.suffix and os.path.isfile(path) else None  # noqa: PTH113


def _data_url(path: Path, model: ModelProfile) -> str:
    if not model.vision:
        raise ToolError(
            f'{model.name} takes no images. If it does, set vision = true under [models."{model.name}"].'
        )
    try:
        with path.open("rb") as file:
            data = file.read(MAX_IMAGE_BYTES + 1)
    except OSError as error:
        raise ToolError(f"{error.strerror}.") from None
    if len(data) > MAX_IMAGE_BYTES:
        raise ToolError(f"it is over {MAX_IMAGE_BYTES // 10**6} MB, which providers refuse.")
    # By content: a wrong type is refused in every later request, and a link may lead to any file.
    if not (kind := _SIGNATURE.match(data)):
        raise ToolError("it holds no PNG, JPEG, GIF or WebP image.")
    return f"data:image/{kind.lastgroup};base64,{base64.b64encode(data).decode()}"
