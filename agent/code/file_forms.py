"""Files that are stored in one form and shown in another: notebooks, and text that is not UTF-8."""

import codecs
import re
from contextlib import suppress

from agent.code.notebook import Notebook
from agent.core.errors import ToolError

_DECLARATION = re.compile(rb"(?:[^\n]*\n)?[ \t]*(?:#|<\?xml)[^\n]*?coding[:=][ \t]*[\"']?([\w.-]+)")


class Encoded:
    """A file in an encoding that the caller has named."""

    def __init__(self, name: str, data: bytes, encoding: str):
        self._name = name
        self._data = data
        self._encoding = _codec_name(encoding)
        # Python would write the machine's byte order, whichever the file has.
        for family, mark in (("utf-16", codecs.BOM_UTF16_BE), ("utf-32", codecs.BOM_UTF32_BE)):
            if self._encoding == family and data.startswith(mark):
                self._encoding += "-be"

    def shown(self) -> bytes:
        try:
            shown = self._data.decode(self._encoding).encode()
        except UnicodeError:
            raise ToolError(f"{self._name} is not valid {self._encoding}.") from None
        keeps_ascii = "a\n".encode(self._encoding).endswith(b"a\n")
        is_plain_text = b"\0" not in self._data and self._data and is_utf8(self._data)
        if b"\0" in shown or (is_plain_text and not keeps_ascii):
            raise ToolError(f"{self._name} is not text in {self._encoding}.")
        return shown

    def stored(self, shown: bytes) -> bytes:
        if self._data and self._encoded(self.shown()) != self._data:
            raise ToolError(f"Writing {self._name} as {self._encoding} would change bytes outside the edit.")
        return self._encoded(shown)

    def _encoded(self, shown: bytes) -> bytes:
        try:
            return shown.decode().encode(self._encoding)
        except UnicodeEncodeError as error:
            raise ToolError(
                f"{self._encoding} has no {error.object[error.start]!r}. Use an escape."
            ) from None
        except UnicodeError:
            raise ToolError(f"The text cannot be written as {self._encoding}.") from None


Form = Encoded | Notebook


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def form_of(name: str, data: bytes, encoding: str = "") -> Form | None:
    """None where the file is shown as it is. Naming UTF-8 asks for that, even of a notebook."""
    if encoding:
        return None if _codec_name(encoding) == "utf-8" else Encoded(name, data, encoding)
    if is_notebook(name):
        with suppress(ValueError):
            return Notebook(data)
    return None


def is_utf8(data: bytes) -> bool:
    """Plain ASCII is not, if its first lines say that the file is in another encoding."""
    if data.isascii() and (declared := _DECLARATION.match(data[:500])):
        with suppress(LookupError):
            return codecs.lookup(declared[1].decode()).name in ("utf-8", "utf-8-sig")
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def encoding_advice(name: str) -> str:
    return f'{name} is not UTF-8. To read and edit it, add an encoding argument, such as encoding="cp1252".'


def _codec_name(encoding: str) -> str:
    try:
        # Unlike a lookup, this also refuses codecs such as base64, which are not for text.
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise ToolError(f"{encoding!r:.40} is not a known encoding.") from None
    return codecs.lookup(encoding).name
