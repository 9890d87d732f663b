import csv
import io
import json
import re
import subprocess
import sys
from html.parser import HTMLParser

import httpx
import pytest
from markdown_it import MarkdownIt
from prometheus_client.parser import text_string_to_metric_families

from agent.core.accounting import Usage
from agent.ledger.reports.document import Curve, Table
from agent.ledger.reports.terminal import write_terminal
from tests.ledger.story import REFUSED, Story, read

ODD = '=1+1 </script><img src=x> [/dim] [a](b) `c` | @you {{ 7*7 }} "\x1b[31m 日本'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def odd(ledger):
    """A session whose every name is awkward."""
    story = ledger.story(task=ODD).switch(name=ODD)
    ledger.save(story.step(read(ODD, 600), REFUSED).step().step().step().fold().step().end())
    return ledger


def samples(text):
    families = text_string_to_metric_families(text)
    return {sample.name: sample for family in families for sample in family.samples}


@pytest.mark.parametrize("command", ["list", "show", "top", "doctor", "usage --by model"])
def test_text_stays_text_in_the_terminal(odd, command):
    text = odd(*command.split())
    assert "</script><img src=x>" in text
    assert "\x1b" not in text


def test_the_html_report_is_self_contained_and_text_stays_text(odd):
    odd("report", "--output", "bill.html")
    html = (odd.root / "bill.html").read_text(encoding="utf-8")
    page = Page(html)
    assert page.tags.count("svg") == 3
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href", "xlink:href"} & page.attributes
    assert not re.search(r"url\(|@import|https?:", html)
    assert ODD.replace("\x1b", r"\x1b") in page.text
    assert "One oversized result is being carried" in page.text


@pytest.mark.parametrize("usage", [Usage(), Usage(1, 0, 0), Usage(10, 5, 50, 50)])
def test_a_report_survives_odd_counts(ledger, usage):
    ledger.save(ledger.story().step(read("a.py"), usage=usage).step(usage=usage))
    assert Page(ledger("report")).tags.count("svg") == 3
    assert f"{usage.total_tokens * 2} (" in ledger("show")
    assert "Where it went" in ledger("report", "--format", "markdown")


def test_markdown_renders_to_the_same_text(odd):
    odd("report", "--output", "bill.md")
    page = Page(MarkdownIt().enable("table").render((odd.root / "bill.md").read_text(encoding="utf-8")))
    assert not {"a", "img", "script"} & set(page.tags)
    assert "read_file_lines " + ODD.replace("\x1b", r"\x1b") in page.text.splitlines()
    assert page.tags.count("table") == 3


def test_exports(odd):
    odd.save(Story("other", prices=None).step(usage=Usage(5, 1)))
    rows = list(csv.DictReader(io.StringIO(odd("export"))))
    assert rows[0]["model"].startswith("'=1+1")
    assert (len(rows), rows[-1]["cost"], rows[-1]["total_tokens"]) == (6, "", "6")
    odd("export", "s1", "-o", "rows.jsonl")
    records = list(map(json.loads, (odd.root / "rows.jsonl").read_text().splitlines()))
    assert [record["model"] for record in records] == [ODD] * 5
    assert list(records[0]) == list(rows[0])


def test_metrics_agree_with_the_accounts(odd):
    found, shown = samples(odd("metrics")), odd.json("show")
    expected = {
        "farthing_prompt_tokens_total": shown["prompt_tokens"],
        "farthing_cost_dollars_total": shown["cost"],
        "farthing_cache_hit_ratio": shown["cached_tokens"] / shown["prompt_tokens"],
        "farthing_task_tokens_sum": shown["total_tokens"],
        "farthing_task_tool_calls_sum": 2,
        "farthing_task_duration_seconds_sum": 2.5,
        "farthing_prompt_growth_tokens_sum": shown["growth_per_turn"] * 4,
        "farthing_prompt_growth_tokens_count": 4,
        "farthing_tool_success_ratio": 0.5,
    }
    assert {name: found[name].value for name in expected} == pytest.approx(expected)
    assert found["farthing_requests_total"].labels["model"] == ODD.replace("\x1b", r"\x1b")
    assert {sample["name"] for sample in odd.json("metrics")["metrics"]} == found.keys()


def test_served_metrics_follow_the_ledger_and_leave_out_the_unknown(odd):
    code = "from agent.cli import main; main()"
    command = [sys.executable, "-c", code, "ledger", "metrics", "--model", "m", "--serve", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:(\d+)/metrics", server.stderr.readline())
            odd.save(Story("later", prices=None).step(usage=Usage(5, 1)))
            found = samples(httpx.get(address[0], trust_env=False).text)
            assert "Cannot listen" in odd("metrics", "--serve", address[1], code=2)
        finally:
            server.kill()
    assert found["farthing_unpriced_requests_total"].value == 1
    assert not {"farthing_cost_dollars_total", "farthing_cache_hit_ratio"} & found.keys()


def test_a_narrow_terminal_shortens_words_and_thins_the_curve(monkeypatch):
    class Screen(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setenv("TERM", "xterm")
    screen, turns = Screen(), list(range(1, 501))
    table = Table("", ("Task", "Tokens"), [("word " * 40, "1,234,567")])
    write_terminal([table, Curve("", turns, {"results": turns}, [n == 250 for n in turns])], screen)
    *lines, _legend = re.sub(r"\x1b\[[\d;]*m", "", screen.getvalue()).splitlines()
    assert max(map(len, lines)) == 40
    assert lines[1].endswith("…  1,234,567")
    assert lines[3].startswith("500 ┤")
    assert lines[-1].count("▼") == 1
