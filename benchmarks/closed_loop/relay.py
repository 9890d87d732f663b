"""A model with no API: requests wait in a seat's folder, where `seat_client.py` shows and answers them."""

import fcntl
import json
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.closed_loop import seat_client
from benchmarks.closed_loop.counter import Body, read_request
from tests.scripted.conversation import Conversation, Message, compact
from tests.scripted.turns import Call, Turn

# With the client's footer, a page stays under 28,000 characters.
PAGE_CHARACTERS = 27_500


def seat_folder(name: str) -> Path:
    return Path(tempfile.gettempdir(), "seats", name)


def brief(folder: Path) -> str:
    """What the answering model is told. It is the same for every agent."""
    return Path(__file__).with_name("brief.txt").read_text().replace("{seat}", str(folder / "seat"))


class Relay:
    """The benchmark's side of a seat's folder."""

    def __init__(self, folder: Path):
        self._folder = folder
        self._requests = 0
        self._previous: Conversation | None = None
        self._reply = Turn()

    def __enter__(self) -> "Relay":
        try:
            self._folder.mkdir(mode=0o700, parents=True)
        except FileExistsError:
            raise SystemExit(f"The seat {self._folder} has been used. Choose another name.") from None
        self._lock = (self._folder / "lock").open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        python = Path(sys.executable).resolve()
        client = self._folder / "seat"
        client.write_text(f"#!{python} -IS\n{Path(seat_client.__file__).read_text()}")
        client.chmod(0o700)
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type is None:
            (self._folder / "done").touch()
        self._lock.close()

    def begin_job(self) -> None:
        self._previous = None

    def answer(self, body: Body) -> Turn:
        request = read_request(body)
        self._requests += 1
        functions = [tool["function"] for tool in body.get("tools") or ()]
        waiting = {
            "number": self._requests,
            "pages": paginate(self._describe(request, body)),
            "schemas": {function["name"]: function.get("parameters", {}) for function in functions},
        }
        seat_client.write_json(self._folder / "request.json", waiting)
        reply_file = self._folder / f"reply-{self._requests}.json"
        while not reply_file.exists():
            time.sleep(0.05)
        reply = json.loads(reply_file.read_text())
        # Compact, as an agent that parses the arguments and writes them again would send them back.
        calls = tuple(Call(call["name"], compact(call["arguments"])) for call in reply["calls"])
        self._previous = request
        self._reply = Turn(reply["text"], calls)
        return self._reply

    def _describe(self, request: Conversation, body: Body) -> str:
        messages = request.messages
        if self._previous is None:
            heading = "NEW, UNRELATED JOB. Nothing from any earlier job applies. Its first request, whole:"
        elif continues(request, self._previous):
            heading = "NEXT REQUEST: the previous one, and then:"
            messages = messages[len(self._previous.messages) :]
            if messages and repeats(messages[0], self._reply):
                heading = "NEXT REQUEST: the previous one, your reply, and then:"
                messages = messages[1:]
        else:
            heading = "NEXT REQUEST, whole. It does not continue the previous one:"
        parts = [heading, *(render(message, request) for message in messages)]
        if body.get("tool_choice", "auto") != "auto":
            parts.append(f"=== tool_choice ===\n{compact(body['tool_choice'])}")
        return "\n\n".join(parts)


def continues(request: Conversation, previous: Conversation) -> bool:
    return previous.prefixes[-1] in request.prefixes


def repeats(message: Message, reply: Turn) -> bool:
    """Whether the agent sent the reply back as it was given."""
    return (
        message.role == "assistant" and message.texts == Message("assistant", reply.text, reply.calls).texts
    )


def render(message: Message, request: Conversation, note: str = "") -> str:
    title = message.role
    lines = [message.text] if message.text else []
    if message.role == "tools":
        lines = [compact(tool["function"]) for tool in json.loads(message.text)]
    elif message.role == "tool":
        title = _result_title(message, request)
    lines += [f"[call {call.name}] {call.arguments}" for call in message.calls]
    return "\n".join([f"=== {title}{note} ===", *lines])


def _result_title(result: Message, request: Conversation) -> str:
    for message in request.messages:
        for number, call in enumerate(message.calls, 1):
            if call.id == result.answers:
                return f"result of call {number}, {call.name}"
    return "result of a call"


def paginate(text: str) -> list[str]:
    """Pages end with a line, unless the line is longer than a page."""
    pages = []
    while len(text) > PAGE_CHARACTERS:
        end = text.rfind("\n", 0, PAGE_CHARACTERS) + 1
        if end == 0:
            end = PAGE_CHARACTERS
        pages.append(text[:end])
        text = text[end:]
    return [*pages, text]
