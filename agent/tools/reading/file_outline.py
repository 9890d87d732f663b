"""An outline as a tool's answer, with the calls that lead on from it."""

from agent.code.syntax.outline import Entry, fit_outline
from agent.core.tokens import count_tokens
from agent.tools.answers import call


def outline_text(path: str, header: str, outline: list[Entry], cap: int) -> str:
    def members_note() -> str:
        return f"(+N): members, listed by {call('search_symbol', name='<its name>', path=path)}"

    def rest_note(shown: int) -> str:
        rest = call("read_file_lines", path=path, start_line=outline[shown].start)
        return f"{len(outline) - shown} more: {rest}, or find one with search_text"

    lines, collapsed = fit_outline(outline, cap - count_tokens(header) - 2)
    if collapsed or len(lines) < len(outline):
        notes = f"{header}\n{members_note()}\n{rest_note(len(outline) - 1)}"
        lines, collapsed = fit_outline(outline, cap - count_tokens(notes) - 6)
    shown = len(lines)
    if collapsed:
        lines.append(members_note())
    if shown < len(outline):
        lines.append(rest_note(shown))
    return "\n".join([header, *lines])
