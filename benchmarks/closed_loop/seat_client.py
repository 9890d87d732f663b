"""Shows the requests that wait at this seat, and takes the replies.

    seat next     wait for a request, and show it from its first page
    seat more     show the next page of a long request
    seat reply    read a reply from standard input, send it, and show the next request

This file is copied into a seat's folder, so it uses the standard library alone.
"""

import fcntl
import json
import re
import sys
import time
from pathlib import Path

WAIT_SECONDS = 540
FORMAT = """A reply is text, or calls, or text followed by calls:
<call name="TOOL">
<arg name="NAME">a string, exactly as it is, with nothing escaped</arg>
<arg name="NAME">JSON for any other type: 12, true, ["a", "b"]</arg>
<arg name="NAME"><item><arg name="FIELD">a string in a list of objects</arg></item></arg>
</call>"""

_CALL = re.compile(r'<call name="([^"]+)">')
_ARGUMENT = re.compile(r'\s*<arg name="([^"]+)">')
_ITEM = re.compile(r"\s*<item>")
# A closing tag ends a string only where the reply's own structure goes on after it.
_STRING_END = {
    "arg": re.compile(r'</arg>(?=\s*(?:<arg name="|</call>|</item>|</arg>))'),
    "item": re.compile(r"</item>(?=\s*(?:<item>|</item>|</arg>))"),
}
_STRUCTURE = re.compile(r'<(?:call|arg) name="')
_STRAY_TAG = re.compile(r"</?(?:call|arg|(?:\w+:)?(?:invoke|parameter|function_calls))[\s>]")
_JSON_TYPES = {
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    list: {"array"},
    dict: {"object"},
}


class RefusedError(Exception):
    """The reply was not sent, for the reason given."""


class ReplyParser:
    """Reads the calls in a reply, giving each argument the type that its tool's schema names.

    Only the notation is checked. A wrong tool or a missing argument goes to the agent, as from an API.
    """

    def __init__(self, source: str, schemas: dict):
        self._source = source
        self._schemas = schemas
        self._position = 0
        self._definitions: dict = {}

    def parse(self) -> dict:
        texts = []
        calls = []
        while opening := _CALL.search(self._source, self._position):
            texts.append(self._source[self._position : opening.start()])
            self._position = opening.end()
            schema = self._schemas.get(opening[1], {})
            self._definitions = schema.get("$defs", {})
            calls.append({"name": opening[1], "arguments": self._fields(schema, "call")})
        texts.append(self._source[self._position :])
        text = "\n".join(part.strip() for part in texts if part.strip())
        if stray := _STRAY_TAG.search(text):
            raise RefusedError(f"The tag {stray[0].strip()} is not part of a well-formed call.\n{FORMAT}")
        if not text and not calls:
            raise RefusedError("The reply is empty. Give it on standard input.")
        return {"text": text, "calls": calls}

    def _fields(self, schema: dict, tag: str) -> dict:
        properties = {}
        for choice in self._choices(schema):
            properties.update(choice.get("properties", {}))
        fields = {}
        while opening := _ARGUMENT.match(self._source, self._position):
            name = opening[1]
            if name in fields:
                raise RefusedError(f"The argument {name} is given twice. A list takes <item> tags.\n{FORMAT}")
            self._position = opening.end()
            fields[name] = self._value(name, properties.get(name, {}), "arg")
        self._close(tag)
        return fields

    def _items(self, name: str, schema: dict, tag: str) -> list:
        item_schema = {"anyOf": [choice["items"] for choice in self._choices(schema) if "items" in choice]}
        items = []
        while opening := _ITEM.match(self._source, self._position):
            self._position = opening.end()
            items.append(self._value(name, item_schema, "item"))
        self._close(tag)
        return items

    def _value(self, name: str, schema: dict, tag: str) -> object:
        types = self._types(schema)
        if types != {"string"}:
            if _ITEM.match(self._source, self._position):
                return self._items(name, schema, tag)
            if _ARGUMENT.match(self._source, self._position):
                return self._fields(schema, tag)
        end = _STRING_END[tag].search(self._source, self._position)
        if end is None or _STRUCTURE.search(self._source, self._position, end.start()):
            raise RefusedError(f"The value of {name}, or its call, is not closed.\n{FORMAT}")
        raw = self._source[self._position : end.start()]
        self._position = end.end()
        return _typed(name, raw, types)

    def _close(self, tag: str) -> None:
        closing = re.compile(rf"\s*</{tag}>").match(self._source, self._position)
        if closing is None:
            found = self._source[self._position :].strip()[:60]
            raise RefusedError(f"Expected </{tag}>, but found {found!r}.\n{FORMAT}")
        self._position = closing.end()

    def _choices(self, schema: dict) -> list:
        """The plain schemas that a value may follow, with references and unions opened."""
        if "$ref" in schema:
            return self._choices(self._definitions.get(schema["$ref"].rpartition("/")[2], {}))
        choices = [schema]
        for member in schema.get("anyOf", []) + schema.get("oneOf", []):
            choices += self._choices(member)
        return choices

    def _types(self, schema: dict) -> set:
        types = set()
        for choice in self._choices(schema):
            named = choice.get("type", [])
            types.update([named] if isinstance(named, str) else named)
        return types - {"null"}


def _typed(name: str, raw: str, types: set) -> object:
    """An empty set of types stands for a value that the schema does not describe."""
    may_be_string = "string" in types or not types
    try:
        value = json.loads(raw, strict=False)
    except ValueError as error:
        if may_be_string:
            return raw
        raise RefusedError(f"The value of {name} is not valid JSON: {error}.\n{FORMAT}") from None
    if not may_be_string:
        return value
    fitting = _JSON_TYPES.get(type(value), set())
    if types:
        fitting = fitting & types
    return value if fitting else raw


def write_json(path: Path, value: object) -> None:
    """In one step, as another process is watching for the file."""
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(value))
    draft.replace(path)


class Seat:
    """The answerer's side of a seat's folder."""

    def __init__(self, folder: Path):
        self._folder = folder
        self._command = folder / "seat"

    def next(self) -> str:
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            # Asked first, so that what a server wrote just before it ended is still seen.
            served = self._is_served()
            if (self._folder / "done").exists():
                return "ALL JOBS ARE DONE. There will be no more requests, so stop here."
            if not served:
                return "THIS SEAT HAS STOPPED before its jobs were done. Stop here, and report that."
            if request := self._waiting_request():
                return self._show(request, 1)
            time.sleep(0.1)
        return f"No request yet. Run `{self._command} next` to wait again."

    def more(self) -> str:
        request = self._require_request()
        shown = self._pages_shown(request)
        if shown == len(request["pages"]):
            return f"You have seen the whole request. Answer it with `{self._command} reply`."
        return self._show(request, shown + 1)

    def reply(self, source: str) -> str:
        request = self._require_request()
        if self._pages_shown(request) < len(request["pages"]):
            raise RefusedError(f"You have not seen the whole request. Run `{self._command} more`.")
        reply = ReplyParser(source, request["schemas"]).parse()
        write_json(self._reply_file(request), reply)
        return self.next()

    def _show(self, request: dict, page: int) -> str:
        write_json(self._folder / "shown.json", {"number": request["number"], "pages": page})
        total = len(request["pages"])
        if page < total:
            footer = f"[PAGE {page} OF {total}. The request goes on: run `{self._command} more`.]"
        else:
            footer = f"[END OF REQUEST. Answer with `{self._command} reply`.]"
        return f"{request['pages'][page - 1]}\n{footer}"

    def _pages_shown(self, request: dict) -> int:
        shown = self._read("shown.json")
        return shown["pages"] if shown and shown["number"] == request["number"] else 0

    def _require_request(self) -> dict:
        request = self._waiting_request()
        if request is None:
            raise RefusedError(f"No request is waiting. Run `{self._command} next`.")
        return request

    def _waiting_request(self) -> dict | None:
        request = self._read("request.json")
        if request is None or self._reply_file(request).exists():
            return None
        return request

    def _reply_file(self, request: dict) -> Path:
        return self._folder / f"reply-{request['number']}.json"

    def _read(self, name: str) -> dict | None:
        path = self._folder / name
        return json.loads(path.read_text()) if path.exists() else None

    def _is_served(self) -> bool:
        """The server holds this lock for as long as it lives."""
        with (self._folder / "lock").open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False


def main() -> None:
    seat = Seat(Path(__file__).parent)
    try:
        match sys.argv[1:]:
            case ["next"]:
                print(seat.next())
            case ["more"]:
                print(seat.more())
            case ["reply"]:
                print(seat.reply(sys.stdin.read()))
            case _:
                sys.exit("Use `seat next`, `seat more`, or `seat reply` with the reply on standard input.")
    except RefusedError as refusal:
        sys.exit(f"REFUSED, and nothing was sent. {refusal}")


if __name__ == "__main__":
    main()
