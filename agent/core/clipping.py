"""Shortens text for a title or a list."""


def clip(text: str, length: int) -> str:
    """On one line, and at most `length` characters."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else line[: length - 1] + "…"
