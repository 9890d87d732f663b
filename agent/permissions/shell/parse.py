"""Splits a shell command into the simple commands and redirections that it is made of.

The grammar is not bash's own, so only constructs on which the two agree count as understood.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from agent.core.errors import ToolError

# A part's text holds that of every part inside it, so deep nesting would take quadratic time.
_MAX_NESTED_BYTES = 500_000
_UNDERSTOOD = {
    "program",
    "list",
    "pipeline",
    "subshell",
    "negated_command",
    "redirected_statement",
    "command",
    "command_name",
    "command_substitution",
    "process_substitution",
    "variable_assignment",
    "variable_name",
    "special_variable_name",
    "simple_expansion",
    "expansion",
    "file_redirect",
    "file_descriptor",
    "concatenation",
    "word",
    "number",
    "string",
    "string_content",
    "raw_string",
    "comment",
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_SPACING = re.compile(r"(?:[ \t]\\\n|[ \t])*+")
_BETWEEN_COMMANDS = re.compile(r"(?:[ \t]\\\n|[ \t\n])*+")
# What a piece of text may hold, if the grammar is right that bash finds nothing to run in it.
_INERT = {
    "word": re.compile(r"""(?:\\.|[^\s\\`$'"();&|<>])++"""),
    "string_content": re.compile(r"""(?:\\.|\$(?![({\[\\])|[^\\`$"])*+"""),
    "raw_string": re.compile(r"'[^']*+'"),
    "expansion": re.compile(r"\$\{\w+\}"),
    "simple_expansion": re.compile(r"\$(?:\w+|[?#@*!])"),
}
_LITERAL = re.compile(r"""(?:'[^']*+'|"[^"$`\\]*+"|\\.|[^'"\\$`*?\[{~<>(])++""")


@dataclass(frozen=True)
class Command:
    """One program with its arguments."""

    words: tuple[str, ...]
    """Without quotes."""
    assignments: tuple[str, ...] = ()
    literal: bool = True
    """No word is left for the shell to expand."""

    def __str__(self) -> str:
        """A word with a space in it keeps quotes, so that a program called `ls x` cannot pass for `ls`."""
        words = (shlex.quote(word) if " " in word else word for word in self.words)
        return " ".join((*self.assignments, *words))


@dataclass(frozen=True)
class Redirection:
    """A file that the shell would read or write."""

    target: str
    writes: bool
    literal: bool

    def __str__(self) -> str:
        return f"{'>' if self.writes else '<'} {self.target}"


@dataclass
class Script:
    """All that was found in one command line."""

    commands: list[Command] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)
    """Those that reach a file, so neither 2>&1 nor >/dev/null."""
    inputs: list[str] = field(default_factory=list)
    """The text of here-documents and here-strings."""
    understood: bool = True
    """If not, the lists hold what could be made out."""


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse(text: str) -> Script:
    source = text.encode(errors="replace")
    root = Parser(_language()).parse(source).root_node
    margins = source[: root.start_byte] + source[root.end_byte :]
    script = Script(understood=not (root.has_error or margins.strip() or _CONTROL.search(text)))
    budget = _MAX_NESTED_BYTES
    for node in _descend(root):
        if node.type in ("command", "variable_assignment", "file_redirect", "expansion"):
            budget -= node.end_byte - node.start_byte
        if budget < 0:
            raise ToolError("The command is nested too deeply to be checked. Split it into simpler ones.")
        script.understood = script.understood and _is_understood(node, source)
        if node.type == "command":
            script.commands.append(_command(node))
        elif node.type == "variable_assignment" and node.parent and node.parent.type != "command":
            script.commands.append(Command((), (_text(node),), literal=False))
        elif node.type == "file_redirect":
            script.redirections += _redirections(node)
        elif node.type == "heredoc_body":
            script.inputs.append(_text(node))
        elif node.type == "herestring_redirect":
            script.inputs += map(_unquoted, node.named_children)
    return script


def _descend(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _unquoted(node: Node) -> str:
    text = _text(node)
    if not re.search(r"""['"\\]""", text):
        return text
    try:
        return " ".join(shlex.split(text[1:] if text.startswith(("$'", '$"')) else text))
    except ValueError:
        return text


def _is_understood(node: Node, source: bytes) -> bool:
    if not node.is_named:
        return ("`" not in node.type and node.type != "$") or _is_plain_dollar(node, source)
    if node.type not in _UNDERSTOOD:
        return False
    if node.type in _INERT:
        return bool(_INERT[node.type].fullmatch(_text(node)))
    if node.type == "comment":
        return node.start_byte == 0 or source[node.start_byte - 1] in b" \t\n"
    if node.type == "file_redirect" and len(node.children_by_field_name("destination")) > 1:
        return False  # The grammar takes arguments after a redirection for more targets.
    # The grammar skips some text as blank that bash does not, such as a backslash at the start of a line.
    one_line = node.type in ("command", "file_redirect", "redirected_statement", "variable_assignment")
    blank = _SPACING if one_line else _BETWEEN_COMMANDS
    gaps = (source[left.end_byte : right.start_byte] for left, right in pairwise(node.children))
    return all(blank.fullmatch(gap.decode(errors="replace")) for gap in gaps)


def _is_plain_dollar(node: Node, source: bytes) -> bool:
    """The sign of a variable, or one that ends a string as in "total$"."""
    holder = node.parent.type if node.parent else ""
    ends_string = holder == "string" and source[node.end_byte : node.end_byte + 1] == b'"'
    return node.type == "$" and (holder == "simple_expansion" or ends_string)


def _command(node: Node) -> Command:
    words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    assignments = tuple(_text(child) for child in node.children if child.type == "variable_assignment")
    literal = all(_LITERAL.fullmatch(_text(word)) for word in words)
    return Command(tuple(map(_unquoted, words)), assignments, literal)


def _redirections(node: Node) -> Iterator[Redirection]:
    operator = next((child.type for child in node.children if not child.is_named), ">")
    for target in node.children_by_field_name("destination"):
        name = _unquoted(target)
        if name != "/dev/null" and not (operator in (">&", "<&") and re.fullmatch(r"[0-9]|-", name)):
            yield Redirection(name, writes=operator != "<", literal=bool(_LITERAL.fullmatch(_text(target))))
