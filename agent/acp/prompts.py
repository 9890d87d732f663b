"""An editor's prompt as a message, and what is attached to it."""

from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from acp import schema

from agent.core.outcome import Outcome
from agent.core.resources import phrases
from agent.engine import Attached, Session
from agent.events import Observation


def read_prompt(session: Session, blocks: Sequence[object]) -> tuple[str, Attached]:
    root = session.root
    model = session.transcript.configured.model

    def name(uri: str) -> str:
        parts = urlsplit(uri)
        return unquote(parts.path).removeprefix(f"{root}/") if parts.scheme == "file" else uri

    words: list[str] = []
    given = Attached()
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                words.append(block.text)
            case schema.ResourceContentBlock():
                words.append(f'@"{name(block.uri)}"' if block.uri.startswith("file:") else block.uri)
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as resource):
                words.append(name(resource.uri))
                heading = phrases("notices")["mention"].format(name=words[-1])
                # An attachment, unlike the user's words, is capped and can be folded away.
                given.observations.append(Observation("mention", Outcome((heading, resource.text))))
            case schema.ImageContentBlock() if model.vision:
                given.images.append(f"data:{block.mime_type};base64,{block.data}")
            case _:
                given.warnings.append(f"An attachment was not sent: {model.name} cannot take its kind.")
    text = " ".join(words)
    found = session.attach(text)
    return text, Attached(
        given.observations + found.observations, given.images + found.images, given.warnings + found.warnings
    )
