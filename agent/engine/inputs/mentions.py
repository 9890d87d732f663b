"""What a message points at: `@file`, `@file:10-20`, `@folder`, `@Symbol`, and images by path."""

import base64
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from agent.core.errors import ToolError
from agent.core.resources import phrases
from agent.events import ModelProfile, Observation
from agent.settings.load import expand
from agent.tools.base import ToolContext
from agent.tools.direct import show_named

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
_PUNCTUATION = ".,;:!?)"


@dataclass
class Attached:
    """What goes to the model beside a message, and what could not."""

    observations: list[Observation] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    """As data URLs."""
    warnings: list[str] = field(default_factory=list)


def attach(context: ToolContext, model: ModelProfile, text: str) -> Attached:
    """A word that names nothing, such as a decorator, stays just a word."""
    attached = Attached()
    root = context.paths.root
    mentioned = _mentions(text)
    images = [_image(root, word) for word in [*mentioned, *_words(text)]]
    for path in dict.fromkeys(image for image in images if image):
        try:
            attached.images.append(_data_url(path, model))
        except ToolError as error:
            attached.warnings.append(f"{path.name} was not sent: {error}")
    names = [name for name in mentioned if name and not _image(root, name)]
    if len(names) > MAX_MENTIONS:
        attached.warnings.append(f"Only the first {MAX_MENTIONS} @ words were looked up.")
    for name in names[:MAX_MENTIONS]:
        try:
            outcome = show_named(context, name)
        except ToolError as error:
            attached.warnings.append(f"@{name} was not attached: {error.message}")
            continue
        if outcome:
            heading = phrases("notices")["mention"].format(name=name)
            attached.observations.append(Observation("mention", outcome.under(heading)))
    return attached


def _mentions(text: str) -> list[str]:
    """What follows each @, once each."""
    names = [quoted or bare.rstrip(_PUNCTUATION) for quoted, bare in _MENTION.findall(text)]
    return list(dict.fromkeys(names))


def _words(text: str) -> list[str]:
    words = []
    for single_quoted, double_quoted, bare in _WORD.findall(text):
        word = single_quoted or double_quoted or bare.rstrip(_PUNCTUATION)
        words.append(word.replace("\\ ", " "))
    return words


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
