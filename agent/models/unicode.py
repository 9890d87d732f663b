"""Keeps out lone surrogates, which JSON can spell but UTF-8, SQLite and providers cannot take."""

import json
from typing import Any


def valid_text(text: str) -> str:
    # The way through UTF-16 also rejoins a pair that a stream split in two.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def valid_copy(value: Any) -> Any:
    return json.loads(valid_text(json.dumps(value, ensure_ascii=False)))
