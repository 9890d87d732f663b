"""A file's bytes as the text that a model reads and quotes."""


def as_shown(data: bytes) -> str:
    """No byte-order mark and bare newlines; bytes that are not UTF-8 show as U+FFFD."""
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
