"""The loopback server that an agent takes for its provider. It asks the model, and counts both directions."""

import json
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Protocol

import httpx

from agent.core.accounting import Usage
from benchmarks.closed_loop.counter import Body, Counter, read_calls, read_request
from tests.scripted.openai_format import OpenAIFormat
from tests.scripted.turns import HttpError, Turn

MOST_REQUESTS_A_MESSAGE = 40
REQUEST_SECONDS = 3600


class Model(Protocol):
    """Whatever answers the requests."""

    def begin_job(self) -> None: ...

    def answer(self, body: Body) -> Turn: ...


@dataclass(frozen=True)
class Endpoint:
    """A model behind an OpenAI-compatible API."""

    url: str
    name: str
    key: str | None

    def begin_job(self) -> None:
        """An API remembers nothing between requests."""

    def answer(self, body: Body) -> Turn:
        # The agents' own sampling settings and output limits are left out, so that both get the same model.
        request = {"model": self.name, "messages": body["messages"]}
        request |= {key: body[key] for key in ("tools", "tool_choice") if key in body}
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        address = f"{self.url.rstrip('/')}/chat/completions"
        try:
            response = httpx.post(address, json=request, headers=headers, timeout=REQUEST_SECONDS)
        except httpx.HTTPError as error:
            raise HttpError(502, f"{address}: {error}") from None
        if not response.is_success:
            raise HttpError(response.status_code, response.text)
        choice = response.json()["choices"][0]
        message = choice["message"]
        reasoning = message.get("reasoning_content") or ""
        return Turn(message.get("content") or "", read_calls(message), reasoning, choice.get("finish_reason"))


@dataclass(frozen=True)
class Exchange:
    """One answered request."""

    message: int
    """Which of the user's messages it served, from 0."""
    reply: Turn
    usage: Usage


class CountingProvider(ThreadingHTTPServer):
    """Serves one job, and writes its transcript as it goes."""

    def __init__(self, model: Model, transcript: Path):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.exchanges: list[Exchange] = []
        self.message = 0
        self._model = model
        self._transcript = transcript
        self._counter = Counter()
        self._one_at_a_time = threading.Lock()

    def __enter__(self) -> "CountingProvider":
        self._transcript.write_text("")
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, body: Body) -> str:
        """The reply as a stream of server-sent events."""
        if not body.get("stream"):
            raise HttpError(400, "This provider only streams.")
        request = read_request(body)
        with self._one_at_a_time:
            if len(self._serving(self.message)) >= MOST_REQUESTS_A_MESSAGE:
                raise HttpError(400, f"A message may take at most {MOST_REQUESTS_A_MESSAGE} requests.")
            reply = self._with_call_ids(self._model.answer(body))
            exchange = Exchange(self.message, reply, self._counter.count(request, reply))
            self.exchanges.append(exchange)
            with self._transcript.open("a") as transcript:
                transcript.write(json.dumps({"request": body, **asdict(exchange)}) + "\n")
        return "".join(OpenAIFormat().events(body, request, reply, exchange.usage))

    def said(self, message: int) -> str:
        """All the text that the model wrote in answer to one of the user's messages."""
        return "\n".join(exchange.reply.text for exchange in self._serving(message))

    def _serving(self, message: int) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.message == message]

    def _with_call_ids(self, reply: Turn) -> Turn:
        calls = []
        for number, call in enumerate(reply.calls, 1):
            calls.append(replace(call, id=call.id or f"call_{len(self.exchanges) + 1}_{number}"))
        return replace(reply, calls=tuple(calls))


class _Handler(BaseHTTPRequestHandler):
    """Speaks the one route that the agents need."""

    server: CountingProvider

    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            if self.path != "/v1/chat/completions":
                raise HttpError(404, f"No such page: {self.path}")
            self._send(200, "text/event-stream", self.server.answer(json.loads(sent)))
        except HttpError as error:
            self._send(error.status, "application/json", json.dumps(OpenAIFormat().error(error)))

    do_GET = do_POST

    def _send(self, status: int, content_type: str, text: str) -> None:
        content = text.encode()
        # An agent that has ended is reported by its driver.
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_: object) -> None:
        pass
