"""Turns a downloaded page into text: for HTML, its main part as Markdown."""

import json
import re
import warnings
from contextlib import suppress

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from agent.core.errors import ToolError
from agent.testing.logs.lines import without_escapes
from agent.tools.web.download import Page

# Where the address's #fragment points. The character is one for private use.
_PLACE = "\uf8f0"
_NEVER_TEXT = frozenset(
    ("title", "script", "style", "template", "noscript", "svg", "iframe", "nav", "button", "select", "dialog")
)
_AROUND_THE_TEXT = frozenset(("header", "footer", "aside"))
_FURNITURE_ROLES = ("navigation", "banner", "contentinfo", "search")
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none")
_LOOKS_LIKE_HTML = re.compile(r"\s*<(?:!doctype html|html)", re.IGNORECASE)
_WORD = re.compile(r"\w")

warnings.filterwarnings("ignore", category=UnusualUsageWarning)


class _Converter(MarkdownConverter):
    """Leaves out the marks that cost tokens and tell a model nothing."""

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        target = str(el.get("href") or "#")
        if target.startswith(("#", "javascript:", "data:")):
            # A permalink's sign is no word.
            return text if _WORD.search(text) or _PLACE in text else ""
        # In a signature every type is a link, and the links would bury it.
        if not text.strip() or not parent_tags.isdisjoint(("_noformat", "_inline", "dt")):
            return text
        return f"[{text.strip()}]({target})"

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"[image: {el['alt']}]" if el.get("alt") else ""


def main_text(page: Page) -> tuple[str, int]:
    """The text, and the index of the line that the address points at."""
    is_html = "html" in page.media_type
    text = _decoded(page, is_html)
    if is_html or (not page.media_type and _LOOKS_LIKE_HTML.match(text)):
        text = _from_html(text.replace(_PLACE, ""), page.url.fragment)
    elif "json" in page.media_type:
        text = _one_value_a_line(text)
    text = without_escapes(text).strip("\n")
    before, found, after = text.partition(_PLACE)
    return (before + after).rstrip(), before.count("\n") if found else 0


def _decoded(page: Page, is_html: bool) -> str:
    body, by_mark = EncodingDetector.strip_byte_order_mark(page.body)
    declared = EncodingDetector.find_declared_encoding(body, is_html=True) if is_html else None
    try:
        text = body.decode(by_mark or page.charset or declared or "utf-8", errors="replace")
    except (LookupError, ValueError):
        text = body.decode(errors="replace")
    if "\0" in text[:8000]:
        raise ToolError("The page is a binary file, and only text can be read.")
    return text.replace("\r\n", "\n")


def _one_value_a_line(text: str) -> str:
    """Outputs are paged and searched by line, and JSON often comes as one."""
    if len(text) > 2000 and "\n" not in text.strip():
        with suppress(ValueError, RecursionError):
            return json.dumps(json.loads(text), ensure_ascii=False, indent=0)
    return text


def _from_html(html: str, fragment: str) -> str:
    document = BeautifulSoup(html, "html.parser")
    title = document.title.get_text(" ", strip=True) if document.title else ""
    main = _main_part(document)
    for tag in main.find_all(_is_furniture):
        tag.extract()
    if fragment and (place := main.find(id=fragment) or main.find("a", attrs={"name": fragment})):
        words = place.find_next(string=_WORD)
        if words:
            words.insert_after(_PLACE)
    converter = _Converter(
        heading_style="atx",
        bullets="-",
        table_infer_header=True,
        escape_underscores=False,
        escape_asterisks=False,
    )
    try:
        text = converter.convert_soup(main)
    except RecursionError:
        text = main.get_text("\n", strip=True)
    if title and text.strip() and not main.find("h1"):
        return f"# {title}\n\n{text.strip()}"
    return text


def _main_part(document: BeautifulSoup) -> Tag:
    for selector in ("main, [role=main]", "article"):
        parts = document.select(selector)
        # Several that stand side by side, like the posts of a thread, are all wanted.
        if parts and len(parts[0].select(selector)) == len(parts) - 1 and parts[0].get_text(strip=True):
            return parts[0]
    return document


def _is_furniture(tag: Tag) -> bool:
    if tag.name in _NEVER_TEXT or tag.get("role") in _FURNITURE_ROLES:
        return True
    if tag.name in _AROUND_THE_TEXT:
        # Within the text, they hold its heading or a note.
        return tag.find_parent(("main", "article", "section")) is None and not tag.find("h1")
    # A tab that is not open, such as the example in another language, is part of the text.
    if tag.get("role") == "tabpanel":
        return False
    return tag.has_attr("hidden") or _HIDDEN_STYLE.search(str(tag.get("style", ""))) is not None
