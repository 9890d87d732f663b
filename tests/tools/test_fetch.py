"""Web pages. Every server is on loopback, and stands in for the proxy where a host is to be public."""

import gzip
import json
import re
import socket

import pytest

from agent.core.tokens import count_tokens
from agent.permissions.gate import Gate
from agent.permissions.requests import Answer
from agent.settings.schema import Settings
from agent.tools.web.addresses import is_private
from agent.tools.web.download import Downloader
from tests.scripted import call
from tests.web_site import Site

GUIDE = """<!doctype html><title>Guide</title><script>track()</script>
<nav><a href="/">Home</a></nav><div role="main"><h1>Retries<a href="#top">¶</a></h1>
<p>Set <code>max_tries</code>, as in <a href="/api">the API</a>.<span hidden>Unseen</span>
<pre>def retry(n):
    return n &lt; 3</pre></div><footer>Imprint</footer>"""
MANUAL = "".join(f"<h2 id=p{n}>Part {n}</h2>" + f"<p>Some words on part {n}.</p>" * 40 for n in range(20))


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def names(monkeypatch):
    """No name is ever looked up: those in this table lead where it says, and others nowhere."""
    table = {"127.0.0.1": ["127.0.0.1"]}

    async def look_up(url):
        return table.get(url.host, [])

    monkeypatch.setattr("agent.tools.web.download.look_up", look_up)
    return table


@pytest.fixture
def proxy(site, names, monkeypatch):
    monkeypatch.setattr("agent.tools.web.download.getproxies", lambda: {"http": site.address})
    monkeypatch.setattr("agent.tools.web.download.proxy_bypass", lambda host: False)
    return site


@pytest.fixture
def fetch(farthing, site):
    def run(url, *flags):
        flags = flags or ("--allow-private-host", site.address)
        ran = farthing("tool", "fetch", json.dumps({"url": url}), *flags)
        assert "unexpectedly" not in ran.out + ran.err
        return ran

    return run


def tool_names(run, index):
    return [tool["function"]["name"] for tool in run.provider.requests[index]["tools"]]


def test_a_page_is_its_main_text(fetch, site):
    ran = fetch(site.serve("/guide", GUIDE))

    code = "```\ndef retry(n):\n    return n < 3\n```"
    assert ran.code == 0
    assert ran.out.partition("\n")[2] == f"# Retries\n\nSet `max_tries`, as in [the API](/api).\n\n{code}\n"


def test_a_long_page_starts_at_its_fragment_and_leads_to_the_rest(fetch, farthing, site):
    shown = fetch(site.serve("/manual", MANUAL) + "#p7").out

    assert shown.splitlines()[1] == "## Part 7" and count_tokens(shown) < 2000
    handle = re.search(r'handle="(\w+)"', shown)[1]
    line = re.search(r"(\d+): ## Part 19", shown)[1]
    rest = farthing("tool", "read_output", json.dumps({"handle": handle, "offset": line})).out
    assert rest.splitlines()[1] == "## Part 19"


@pytest.mark.parametrize(
    ("page", "code", "words"),
    [
        ({"body": "<p>Moved away", "status": 404}, 1, "HTTP 404 from"),
        ({"body": "%PDF", "kind": "application/pdf"}, 1, "only text can be read"),
        ({"body": b"\0\1", "kind": "application/octet-stream"}, 1, "binary file"),
        ({"body": "<script>draw()</script>"}, 0, "It has no text"),
        ({"body": b"<meta charset=latin-1><p>caf\xe9"}, 0, "café"),
        ({"body": "café", "kind": "text/plain; charset=nonsense"}, 0, "café"),
        ({"body": "<div>" * 2000 + "deep"}, 0, "deep"),
        ({"body": "start", "Content_Length": "99"}, 0, "incomplete: the server broke off"),
        ({"body": "junk", "Content_Encoding": "gzip"}, 1, "no usable answer"),
        ({"status": 302, "Location": "/page"}, 1, "Gave up after 5 redirects"),
        ({"status": 302, "Location": "file:///page"}, 1, "not a web address"),
    ],
)
def test_an_odd_answer_gets_a_clear_message(fetch, site, page, code, words):
    ran = fetch(site.serve("/page", **page))

    assert ran.code == code and words in ran.out


def test_a_huge_page_is_cut_as_it_arrives(fetch, site):
    packed = gzip.compress(b"one endless line " * 500_000)

    ran = fetch(site.serve("/huge", packed, "text/plain", stalls=True, Content_Encoding="gzip"))

    assert "incomplete: it is over 2 MiB" in ran.out and "read_output(" in ran.out
    assert count_tokens(ran.out) < 2000


def test_dead_and_slow_servers_are_told_apart(fetch, site, monkeypatch):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{server.getsockname()[1]}"
        refused = fetch(f"http://{address}", "--allow-private-host", address)
        monkeypatch.setattr("agent.tools.web.download.LONGEST_SECONDS", 0.5)
        server.listen()
        silent = fetch(f"http://{address}", "--allow-private-host", address)
    stalled = fetch(site.serve("/slow", "<p>The start", stalls=True))

    assert "nothing listens there" in refused.out and "did not answer in time" in silent.out
    assert "incomplete: it took over 0.5 s" in stalled.out and "The start" in stalled.out


@pytest.mark.parametrize("host", ["127.0.0.1", "LOCALHOST.", "[::ffff:127.0.0.1]", "inside.test"])
def test_a_private_address_is_refused_however_it_is_written(fetch, site, names, host):
    names["inside.test"] = ["127.0.0.1"]

    ran = fetch(f"http://{host}:{site.server_port}/", "--allow-host", "*")

    assert "is a private address" in ran.out and not site.visits


@pytest.mark.parametrize("host", ["::1", "64:ff9b::7f00:1", "2002:7f00:1::"])
def test_loopback_is_private_within_ipv6_too(host):
    assert is_private(host)


def test_the_address_that_was_checked_is_the_one_contacted(fetch, site, names):
    names["wiki.test"] = ["127.0.0.1"]
    host = f"wiki.test:{site.server_port}"
    site.serve("/", GUIDE)

    assert "Retries" in fetch(f"http://{host}", "--allow-private-host", "wiki.test").out
    assert site.visits == [(host, "/")]


def test_a_redirect_is_checked_again(fetch, proxy):
    with Site() as inside:
        proxy.serve("http://a.test/in", status=302, Location=inside.serve("/", GUIDE))
        proxy.serve("http://a.test/out", status=301, Location="//b.test/")
        inward = fetch("http://a.test/in", "--allow-host", "a.test")
        outward = fetch("http://a.test/out", "--allow-host", "a.test")

    assert "redirects to" in inward.out and "private address" in inward.out and not inside.visits
    assert "nobody is here to approve reading b.test" in outward.out and len(proxy.visits) == 2


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("a.test/page", "must start with http"),
        ("http://me:word@a.test/", "user name"),
        ("http://a.test:99999/", "not a valid address"),
        ("http://a..test/", "not a valid address"),
        ("http://a.test/?key=hunter2hunter2", "looks like a secret"),
        ("http://B.test.", "settings forbid"),
    ],
)
def test_a_bad_address_is_never_contacted(fetch, repo, proxy, url, words):
    repo.write(".env", "API_TOKEN=hunter2hunter2\n")
    repo.write(".claude/settings.json", '{"permissions": {"deny": ["WebFetch(domain:b.test)"]}}')

    assert words in fetch(url, "--allow-host", "*").out and not proxy.visits


async def test_no_mode_approves_a_host_and_always_means_that_host(context, proxy):
    asked = []

    async def approver(request):
        asked.append(request.detail)
        return Answer(True, always=True)

    proxy.serve("http://a.test/", status=302, Location="http://b.test/")
    proxy.serve("http://b.test/", GUIDE)
    gate = Gate(context.paths, Settings(approve="all", allow=("*",)), approver)
    for _ in range(2):
        await Downloader(gate.admit_page, ()).get("http://a.test")

    assert asked == ["fetch http://a.test/", "fetch http://b.test/"]


def test_it_is_in_the_prompt_only_once_it_is_needed(farthing, repo):
    assert "fetch" not in tool_names(farthing.ask(["No."], task="Is http://localhost:3000 ours?"), 0)
    assert "fetch" not in tool_names(farthing.ask(["No."], "--tools", "read", task="See http://a.test"), 0)
    assert "fetch" in tool_names(farthing.ask(["No."], task="See http://a.test"), 0)
    assert "fetch" in tool_names(farthing.ask(["No."], "--allow-host", "a.test"), 0)


def test_a_later_message_reaches_it_and_the_prompt_stays_as_it_was(farthing, repo, proxy):
    proxy.serve("http://a.test/", GUIDE)
    first = farthing.ask(["Nothing."])
    script = [call("read_file_lines", path="http://a.test/", start_line=1), "Three tries."]

    run = farthing.ask(script, "--continue", "--allow-host", "a.test", task="See http://a.test/")

    assert tool_names(run, 0) == tool_names(first, 0) and not run.events("folded")
    assert "give its address to read_file_lines" in run.text(0) and "# Retries" in run.results[0]
    assert farthing.sql("select count(*) from tool_calls where tool_name = 'fetch'") == [(1,)]


def test_a_hook_for_web_fetch_can_block_it(farthing, repo, site):
    farthing.configure(
        '[[hooks]]\nevent = "PreToolUse"\nmatcher = "WebFetch"\ncommand = "grep -v guide || exit 2"'
    )
    script = [call("fetch", url=site.serve("/guide", GUIDE)), call("fetch", url=site.serve("/")), "Done."]

    farthing.ask(script, "--allow-private-host", site.address)

    assert site.visits == [(site.address, "/")]
