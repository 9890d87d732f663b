"""The HTTP server."""

import json
import select
import threading
import traceback
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.scripted import meter
from tests.scripted.anthropic_format import AnthropicFormat
from tests.scripted.ollama_format import OllamaFormat
from tests.scripted.openai_format import OpenAIFormat
from tests.scripted.responses_format import ResponsesFormat
from tests.scripted.rules import check_history, require
from tests.scripted.turns import HttpError, as_turn


class Provider:
    def __init__(
        self,
        script=(),
        window=None,
        *,
        server=None,
        models=("scripted",),
        key=None,
        dialect=None,
        report_usage=True,
        cache_fields=True,
    ):
        self.requests = []
        self.headers = []
        self.refusals = []
        self.tally = []
        self.window = window
        self.server = server
        self.models = models
        self.key = key
        self.report_usage = report_usage
        self.cache_fields = cache_fields
        self.formats = {
            "/v1/chat/completions": OpenAIFormat(dialect),
            "/v1/responses": ResponsesFormat(dialect),
            "/v1/messages": AnthropicFormat(),
            "/api/chat": OllamaFormat(),
        }
        self.closed = threading.Event()
        self._script = script if callable(script) else list(script)
        self._call_numbers = count(1)
        self._lock = threading.Lock()
        self._loaded = []
        self.conversations = []
        self.trained_window = None

    def __enter__(self):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.provider = self
        self.anthropic_url = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.anthropic_url}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._http.shutdown()
        self._http.server_close()

    def answer(self, wire_format, body, headers):
        """The events to stream, and the fault that ends them early. Raises HttpError."""
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
        try:
            conversation = self._accept(wire_format, body)
            # Outside the lock, so that a function may wait for another request.
            item = self._next(body)
        except HttpError as refusal:
            self.refusals.append(str(refusal))
            raise
        turn = as_turn(item)
        if turn.fault == "overflow":
            tokens = sum(meter.sizes(conversation))
            raise wire_format.overflow(tokens, tokens - 1)
        with self._lock:
            if turn.fault:
                usage = meter.measure(conversation, turn, type(wire_format.cache)())
                events = list(wire_format.events(body, conversation, turn, usage))
                events = events[: wire_format.events_before_fault]
                if turn.error:
                    return [*events, wire_format.error_event(turn.error)], None
                return events, turn.fault
            calls = tuple(map(self._with_id, turn.calls))
            turn = replace(turn, calls=calls, report_usage=turn.report_usage and self.report_usage)
            usage = turn.usage or meter.measure(conversation, turn, wire_format.cache)
            if not (turn.cache_fields and self.cache_fields):
                usage = replace(usage, cached_tokens=None, cache_write_tokens=None)
            self.tally.append(usage)
            return list(wire_format.events(body, conversation, turn, usage)), None

    def _accept(self, wire_format, body):
        require(body.get("stream"), "The scripted provider only streams.")
        conversation = wire_format.read(body)
        check_history(conversation)
        if self.window and (tokens := sum(meter.sizes(conversation))) > self.window:
            raise wire_format.overflow(tokens, self.window)
        self.conversations.append(conversation)
        return conversation

    def _next(self, body):
        if callable(self._script):
            try:
                return self._script(body)
            except Exception:
                raise HttpError(400, f"The script raised: {traceback.format_exc()}") from None
        with self._lock:
            require(self._script, "The script has no more turns.")
            return self._script.pop(0)

    def _with_id(self, call):
        return replace(call, id=f"call{next(self._call_numbers):05}") if call.id is None else call

    def page(self, path, body):
        """What a server tells about itself."""
        match self.server, path:
            case _, "/v1/models":
                window = {"max_model_len": self.window} if self.server == "vllm" else {}
                owner = {"owned_by": "llamacpp"} if self.server == "llama.cpp" else {}
                facts = self.models if isinstance(self.models, dict) else {}
                listed = [{"id": name, **window, **owner, **facts.get(name, {})} for name in self.models]
                return {"object": "list", "data": listed}
            case "lm_studio", "/api/v0/models":
                return {"data": [{"id": name, "loaded_context_length": self.window} for name in self.models]}
            case "ollama", "/api/show" if self.trained_window:
                facts = {"general.architecture": "llama", "llama.context_length": self.trained_window}
                return {"model_info": facts}
            case "llama.cpp", "/props":
                return {"default_generation_settings": {"n_ctx": self.window}}
            case "ollama", "/api/ps":
                return {"models": [{"name": name, "context_length": self.window} for name in self._loaded]}
            case "ollama", "/api/generate":
                self._loaded.append(body["model"] if ":" in body["model"] else body["model"] + ":latest")
                return {"done": True, "done_reason": "load"}
        raise HttpError(404, f"No such page: {path}")


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # Clients are cancelled and killed on purpose.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        provider = self.server.provider
        path = self.path.partition("?")[0]
        length = int(self.headers.get("Content-Length", 0))
        if len(sent := self.rfile.read(length)) < length:
            return
        body = json.loads(sent or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        wire_format = provider.formats.get(path)
        try:
            if provider.key and key != provider.key:
                raise HttpError(401, f"Incorrect API key provided: {key}", "invalid_api_key")
            if wire_format:
                self._stream(*provider.answer(wire_format, body, headers))
            else:
                self._json(200, provider.page(path, body))
        except HttpError as error:
            self._json(error.status, (wire_format or OpenAIFormat()).error(error), error.retry_after)

    do_GET = do_POST

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Connection": "close"}).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()

    def _json(self, status, value, retry_after=None):
        data = json.dumps(value).encode()
        headers = {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            "Retry-After": retry_after,
        }
        self._begin(status, headers)
        self.wfile.write(data)

    def _stream(self, events, fault):
        self._begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        if fault == "garbage":
            events.append('data: {"choices": [<html>\n\n')
        if fault in (None, "garbage"):
            events.append("")
        for event in events:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event.encode()), event.encode()))
        while fault == "stall" and not self.server.provider.closed.is_set():
            hung_up, _, _ = select.select([self.connection], [], [], 0.05)
            if hung_up:
                break

    def log_message(self, *_):
        pass
