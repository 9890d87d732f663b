"""Text for the screen. Only `Content` built from bare strings is shown, so nothing is read as markup."""

import re

from textual.content import Content

from agent.core.display import plain

MUTED = "$foreground 65%"
ACCENT = "$text-accent"
GOOD = "$text-success"
WARNING = "$text-warning"
BAD = "$text-error"
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,40}[mK]")
_DIFF_STYLES = {"+": f"{GOOD} on $success 12%", "-": f"{BAD} on $error 12%", "@": MUTED, "\\": MUTED}


def shown(text: str, style: str = "") -> Content:
    safe = plain(text).expandtabs(4)
    return Content.styled(safe, style) if style else Content(safe)


def uncoloured(output: str) -> str:
    """Spelt out, a command's colour codes would bury its words."""
    return _COLOUR_CODE.sub("", output)


def lines(*parts: Content) -> Content:
    return Content("\n").join(parts)


def short(tokens: int) -> str:
    if tokens < 1000:
        return str(tokens)
    return f"{tokens / 1000:.1f}k" if tokens < 999_950 else f"{tokens / 1e6:.2f}M"


def hunks(diff: str) -> list[str]:
    """The lines of one file's diff, without its header."""
    _, marker, rest = f"\n{diff}".partition("\n@@")
    return ("@@" + rest if marker else diff).removesuffix("\n").split("\n")


def coloured(diff_lines: list[str]) -> Content:
    return lines(*(shown(line.removesuffix("\r"), _DIFF_STYLES.get(line[:1], "")) for line in diff_lines))
