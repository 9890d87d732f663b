"""Finds calls and reasoning that a model wrote into its text, in one pass from left to right."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from agent.core.errors import ToolError
from agent.models.arguments import CUT_OFF, MAX_CHARACTERS, parse_json

_LANDMARK = re.compile(
    r"""
      (?P<spoken_of> (?:(?<=\w[ ])|(?<=["'(]))</?think>(?=[ .,;:)"']) )
    | (?P<think>     <think> )
    | (?P<thought>   </think> )
    | (?P<echo>      <(?P<tag>tool_response|tool_result|tool_output)> )
    | (?P<listing>   ^[ ]{0,3}```(?!json|tool|xml)\w )
    | (?P<mention>   (?<!`)`[^`\n]++`(?!`) )
    | (?P<function>  <function=(?P<name>[\w.-]{1,64})> )
    | (?P<tagged>    <tool_call>\s*+(?=[\[{]) )
    | (?P<malformed> ^<tool_call>(?!\s*+(?:```|<function=[\w.-]{1,64}>)) )
    | (?P<bare>      (?=(?:\[\s*+)?\{\s*+") )
    """,
    re.VERBOSE | re.MULTILINE,
)
# Outside a string, "<" and "`" show that the JSON has ended before its time.
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}<`]', re.DOTALL)
_NAME_KEYS = ("tool", "tool_name", "name", "function")
_ARGUMENT_KEYS = ("arguments", "parameters", "params", "args", "input")
_NAMED = re.compile(rf'"(?:{"|".join(_NAME_KEYS)})"\s*+:\s*+"([\w-]{{1,64}})"')
_ANNOUNCEMENT = re.compile(
    r"(?:\bCall|(?:I will|I'll) call)(?: the)? `?(\w++)`? [^\n:]*+:\s*+(?:```json\s*+)?\Z"
)
_ANNOUNCEMENT_LENGTH = 120
# The sentence that leads up to a call leaves it to the user, or says that it is not being made.
_OFFER = re.compile(
    r"""\b(?: if[ ]you(?:'d|[ ]would)?[ ](?:want|like|wish|prefer|agree|approve|confirm)
          | would[ ]you[ ]like | do[ ]you[ ]want | shall[ ]I
          | calls?[ ]would | I(?:'d|[ ]would)[ ](?:have[ ])?(?:call|send|sent)
          | (?:not|\w+n't)[ ](?:run|make|made|send|sent)[ ](?:it|this)
        )(?:[^.!\n]|\.(?=\w))*+\s*+(?:(?:```\w*|<tool_call>|<tools>)\s*+)*+\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_BLOCK_QUOTE = re.compile(r"^ {0,3}>.*\Z", re.MULTILINE)
_LEAD_IN_LENGTH = 240
_JSON_START = re.compile(r"\s*+(?=\{)")
_PARAMETER = re.compile(r"\s*+<parameter=([\w-]{1,64})>\n?(.*?)\n?</parameter>", re.DOTALL)
_FUNCTION_END = re.compile(r"\s*+</function>")
_OPENERS = (
    "```json",
    "```tool_call",
    "```tool_code",
    "```xml",
    "```",
    "<tool_call>",
    "<tools>",
    "[TOOL_CALLS]",
)
_CLOSERS = re.compile(r"(?:\s*+(?:</tool_call>|</tools>|</function>|```(?!\w)|[,;](?=\s*+\Z)))*+")
_MALFORMED = 'The call did not run. Write it as <tool_call>{"name": "...", "arguments": {...}}</tool_call>.'


@dataclass(frozen=True)
class TextCall:
    """A call that was written in the text, or what is wrong with it."""

    name: str
    arguments: object = ""
    problem: str = ""


@dataclass
class Reading:
    """A reply's text, parted into words for the user, reasoning and calls."""

    text: str = ""
    reasoning: list[str] = field(default_factory=list)
    calls: list[TextCall] = field(default_factory=list)


def read_text(text: str, tools: Collection[str]) -> Reading:
    """With no tools, only the reasoning is taken out."""
    return _Scanner(text, tools).read()


class _Scanner:
    """Moves from one landmark to the next, and takes the calls and the reasoning out of the text."""

    def __init__(self, text: str, tools: Collection[str]):
        self._text = text
        self._tools = tools
        self._reading = Reading()
        self._kept: list[str] = []
        self._kept_to = 0
        """The text before this has been kept or taken out."""
        self._after_call = False
        self._may_be_thought = True
        self._is_offering = False

    def read(self) -> Reading:
        at = 0
        while mark := _LANDMARK.search(self._text, at):
            at = self._pass(mark)
        if not self._kept:
            self._reading.text = self._text
        else:
            self._take_out(len(self._text), len(self._text))
            self._reading.text = "\n".join(filter(None, self._kept))
        return self._reading

    def _pass(self, mark: re.Match[str]) -> int:
        """Deals with what starts at the mark, and says where to go on."""
        match mark.lastgroup:
            case "think":
                return self._think(mark)
            case "thought" if self._may_be_thought:
                # The chat template opened the block, so all that came before was reasoning.
                self._reading = Reading(reasoning=[self._text[: mark.start()]])
                self._kept = [""]
                self._kept_to = mark.end()
                self._after_call = False
                self._may_be_thought = False
                self._is_offering = False
            case "echo":
                return self._past(f"</{mark['tag']}>", mark.end())
            case "listing":
                return self._past("\n```", mark.end())
            case "function":
                return self._function(mark)
            case "tagged" | "bare":
                return self._json(mark)
            case "malformed" if self._tools:
                return self._broken(mark, "", _MALFORMED)
        return mark.end()

    def _think(self, mark: re.Match[str]) -> int:
        end = self._past("</think>", mark.end())
        self._reading.reasoning.append(self._text[mark.end() : end].removesuffix("</think>"))
        self._may_be_thought = False
        return self._take_out(mark.start(), end)

    def _json(self, mark: re.Match[str]) -> int:
        end = _json_end(self._text, mark.end())
        source = self._text[mark.end() : end]
        try:
            value = parse_json(source)
        except ToolError as error:
            name = next((name for name in _NAMED.findall(source) if name in self._tools), "")
            if name or (mark.lastgroup == "tagged" and self._tools):
                return self._broken(mark, name, str(error))
            return end
        calls = _calls_in(value, self._tools) or self._announced(value, mark.start())
        return self._take_out(mark.start(), end, calls) if calls else end

    def _announced(self, arguments: object, start: int) -> list[TextCall]:
        """Bare arguments, after words such as "Call TOOL with these:"."""
        words = _ANNOUNCEMENT.search(self._text, max(start - _ANNOUNCEMENT_LENGTH, self._kept_to), start)
        known = words and words[1] in self._tools and isinstance(arguments, dict)
        return [TextCall(words[1], arguments)] if words and known else []

    def _function(self, mark: re.Match[str]) -> int:
        name = mark["name"]
        at = mark.end()
        if name not in self._tools:
            return self._past("</function>", at)
        if start := _JSON_START.match(self._text, at):
            end = _json_end(self._text, start.end())
            try:
                return self._take_out(mark.start(), end, [TextCall(name, parse_json(self._text[at:end]))])
            except ToolError as error:
                return self._broken(mark, name, str(error))
        arguments = {}
        while parameter := _PARAMETER.match(self._text, at, mark.end() + MAX_CHARACTERS):
            arguments[parameter[1]] = parameter[2]
            at = parameter.end()
        if closing := _FUNCTION_END.match(self._text, at):
            return self._take_out(mark.start(), closing.end(), [TextCall(name, arguments)])
        return self._broken(mark, name, CUT_OFF)

    def _broken(self, mark: re.Match[str], name: str, problem: str) -> int:
        """Where a broken call ends is unknown, so nothing after it may run, unless it was only a thought."""
        thought_end = self._text.find("</think>\n", mark.end()) if self._may_be_thought else -1
        if thought_end >= 0:
            return thought_end
        return self._take_out(mark.start(), len(self._text), [TextCall(name, problem=problem)])

    def _past(self, closer: str, at: int) -> int:
        found = self._text.find(closer, at)
        return len(self._text) if found < 0 else found + len(closer)

    def _is_only_shown(self, start: int) -> bool:
        """An offer covers every call after it, as it may have several steps."""
        lead_in = self._text[max(start - _LEAD_IN_LENGTH, self._kept_to) : start]
        self._is_offering = self._is_offering or bool(_OFFER.search(lead_in))
        return self._is_offering or bool(_BLOCK_QUOTE.search(lead_in))

    def _take_out(self, start: int, end: int, calls: Collection[TextCall] = ()) -> int:
        """Keeps the text up to `start`, without the tags and fences that wrap a call."""
        if calls and self._is_only_shown(start):
            return end
        piece = self._text[self._kept_to : start]
        if self._after_call:
            piece = _CLOSERS.sub("", piece, count=1)
        for opener in _OPENERS * 2 if calls else ():
            piece = piece.rstrip().removesuffix(opener)
        self._kept.append(piece.strip())
        self._reading.calls += calls
        self._kept_to = end
        self._after_call = bool(calls)
        return end


def _json_end(text: str, start: int) -> int:
    depth = 0
    for token in _JSON_TOKEN.finditer(text, start):
        first = text[token.start()]
        if first in "<`":
            return token.start()
        depth += (first in "[{") - (first in "]}")
        if not depth:
            return token.end()
    return len(text)


def _calls_in(value: object, tools: Collection[str]) -> list[TextCall]:
    """Empty unless every item is a call of a known tool."""
    if isinstance(value, dict):
        value = value.get("tool_calls", value)
    calls = [_as_call(item, tools) for item in (value if isinstance(value, list) else [value])]
    return list(filter(None, calls)) if all(calls) else []


def _as_call(value: object, tools: Collection[str]) -> TextCall | None:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict):
        return None
    key = next((key for key in _NAME_KEYS if isinstance(value.get(key), str) and value[key] in tools), None)
    if key is None:
        return None
    flat = {name: item for name, item in value.items() if name != key}
    arguments = next((flat[name] for name in _ARGUMENT_KEYS if name in flat), flat)
    # A tool's definition, repeated from the prompt, has the shape of a call.
    if isinstance(arguments, dict) and arguments.get("type") == "object" and "properties" in arguments:
        return None
    return TextCall(value[key], {} if arguments is None else arguments)
