"""What surrounds a command's output in a result: how it ended, and where the rest is."""

from agent.core.hints import hint
from agent.core.outcome import handle_of
from agent.core.tokens import count_tokens
from agent.testing.logs.lines import clip
from agent.workspace.shell import Finished


def status(finished: Finished, timeout: float) -> str:
    return f"timed out after {timeout:g} s" if finished.exit_code is None else f"exit {finished.exit_code}"


def pointer(output: str) -> str:
    lines = output.count("\n") + (not output.endswith("\n"))
    return f"All {lines} lines: {hint('whole_output', handle=handle_of(output)).text}"


def room(cap: int, *others: str) -> int:
    """The tokens left for the output beside the other lines."""
    return max(cap - sum(count_tokens(line) + 1 for line in others if line), 0)


def framed(first: str, body: str, last: str, cap: int) -> str:
    """Under a cap too small for all three, the body gives way, then the last line, and never the first."""
    if count_tokens(f"{first}\n{last}") > cap:
        last = ""
    text = "\n".join(filter(None, (first, body, last)))
    if count_tokens(text) > cap:
        text = "\n".join(filter(None, (first, clip(body, room(cap, first, last) - 1), last)))
    return text
