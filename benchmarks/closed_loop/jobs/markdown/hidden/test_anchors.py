import re

import markdown


def test_repeated_headings_keep_counting():
    html = markdown.markdown("## Fixed\n\n" * 120, extensions=["markdown.extensions.toc"])

    assert re.findall(r'id="([^"]+)"', html) == ["fixed", *(f"fixed_{n}" for n in range(1, 120))]
