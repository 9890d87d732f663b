"""Takes the Python example out of a bug report."""

import ast
import re
import textwrap
import warnings

_FENCED = re.compile(r"^ {0,3}```[ \t]*(\w*)[^\n]*\n(.*?)^ {0,3}```", re.MULTILINE | re.DOTALL)
_INDENTED = re.compile(r"(?:^(?: {4}|\t|>>> |\.\.\. ).*\n+)+", re.MULTILINE)
_PROMPT = re.compile(r"^(?:>>>|\.\.\.)(?: (.*))?$", re.MULTILINE)
_PYTHON = ("", "python", "python3", "py", "pycon")


def python_example(report: str) -> str:
    """The blocks that are set apart as code and call something. A call within a sentence is no example."""
    report = report.replace("\r\n", "\n") + "\n"
    blocks = [text for language, text in _FENCED.findall(report) if language.lower() in _PYTHON]
    blocks += _INDENTED.findall(_FENCED.sub("", report))
    sources = [_without_prompts(textwrap.dedent(block)) for block in blocks]
    return "\n".join(source.strip("\n") for source in sources if _calls_something(source))


def _without_prompts(block: str) -> str:
    """Of an interactive session, only what was typed."""
    return "\n".join(_PROMPT.findall(block)) if block.lstrip().startswith(">>>") else block


def _calls_something(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    # "ValueError: f(1) is bad" is an error message, although it parses as an annotation.
    if any(isinstance(node, ast.AnnAssign) and node.value is None for node in tree.body):
        return False
    return any(isinstance(node, ast.Call) for node in ast.walk(tree))
