"""`agent review`. The scripted findings test the way there and back, not a model's judgement."""

import json
import re

import pytest

from agent.code.git.change import read_change
from agent.code.git.parts import split_change
from agent.core.accounting import Usage
from agent.core.tokens import count_tokens
from agent.engine.workflows.review import read_findings
from tests.scripted import call, fail, say

SHOP = """def unrelated():
    return "far away"
\n\n\n\n\n
def total(prices):
    \"\"\"The sum of all prices.\"\"\"
    first = 1
    second = 2
    third = 3
    return sum(prices)
\n
def old_name():
    return 0
"""
TILL = "from shop import old_name, total\n\n\ndef pay(cart):\n    return total(cart) + old_name()\n"
HOOKS = """
[[hooks]]
event = "PreToolUse"
only_if = "Bash(git log*)"
command = "echo Not the log. >&2; exit 2"

[[hooks]]
event = "Stop"
command = "echo Go on. >&2; exit 2"
"""
FINDING = "shop.py:14: high: `total` skips, `sum`: <b>one</b>, @all."


@pytest.fixture
def branch(repo):
    """A branch with a planted bug, and a base that has moved on."""
    repo.write("shop.py", SHOP)
    repo.write("till.py", TILL)
    repo.write("AGENTS.md", "Prices are in pence.")
    repo.commit()
    repo.git("branch", "base")
    repo.git("checkout", "-qb", "feature")
    repo.write("shop.py", SHOP.replace("sum(prices)", "sum(prices[1:])").replace("old_name", "new_name"))
    repo.git("commit", "-qam", "Speed up totals")
    repo.git("checkout", "-q", "base")
    repo.write("later.py", "x = 1\n")
    repo.commit()
    repo.git("checkout", "-q", "feature")
    return repo


def test_a_branch_is_shown_with_definitions_and_callers_and_its_findings_can_be_fixed(farthing, branch):
    script = [call("read_git", command="git blame -s -L14,14 shop.py"), FINDING]
    ran = farthing.scripted(script, "review", "base", "--focus", "Rounding.")

    assert (ran.code, ran.out) == (1, f"{FINDING}\nReviewed 1 file: 1 finding.\n")
    opening = ran.text(0)
    for words in (
        "Prices are in pence.",
        "Rounding.",
        "Speed up totals",
        "The sum of all prices.",
        "-    return sum(prices)\n+14     return sum(prices[1:])",
        "Uses of total:\ntill.py:5: return total(cart)",
        "Uses of old_name:\ntill.py:5:",
    ):
        assert words in opening
    assert "far away" not in opening and "later.py" not in opening
    assert "sum(prices[1:])" in ran.requests[1][-1]["content"]
    assert json.loads(farthing("ledger", "show", "--json").out)["requests"] == 2
    assert "Sub-agents" in farthing("ledger", "show").out
    assert "skips" in farthing("sessions", "list", "skips").out
    assert f"1. {FINDING}" in farthing.ask(["Yes."], "--continue").text()


def test_formats_and_exit_codes(farthing, branch):
    low = "- `./shop.py:14-15` (LOW): Slicing copies\n  the list."
    report = json.loads(farthing.scripted([low], "review", "base", "--format", "json").out)
    finding = {"path": "shop.py", "line": 14, "severity": "low", "text": "Slicing copies the list."}
    assert (report["exit_code"], report["findings"]) == (0, [finding | {"place_exists": True}])

    markdown = farthing.scripted([FINDING], "review", "base", "--format", "markdown", "--fail-on", "never")
    assert markdown.code == 0
    assert "1. **high** `shop.py:14`: `total` skips, `sum` ` : <b>one</b>, @all. `\n" in markdown.out

    events = farthing.scripted([low], "review", "base", "--json", "--fail-on", "low")
    assert [event["type"] for event in events.events()[-2:]] == ["review", "result"]
    assert (events.code, events.result["status"]) == (1, "not_fixed")


def test_an_answer_that_cannot_be_read_or_placed_is_handed_back_and_never_passes(farthing, branch):
    unread = farthing.scripted(["Looks odd.", "Still odd."], "review", "base")
    assert unread.code == 4 and "Still odd." in unread.out and "stopped early): shop.py" in unread.out

    misplaced = farthing.scripted(["shop.py:900: high: Wrong."] * 2, "review", "base")
    assert "No such file or line: shop.py:900" in misplaced.text()
    assert misplaced.code == 1 and "shop.py:900 (no such line): high" in misplaced.out


@pytest.mark.parametrize(
    ("answer", "places", "is_readable"),
    [
        ("No findings.", [], True),
        ("I checked the callers.\n\n**No findings**", [], True),
        ("There are no findings in a.py, but b.py crashes.", [], False),
        (
            "```\n1. **my dir/a.py:3**: medium: One.\nb.py:4:7 - high - Two.\n```",
            ["my dir/a.py:3", "b.py:4"],
            True,
        ),
        ("a.py:3: low: One.\nb.py:4: this one crashes.", ["a.py:3"], False),
    ],
)
def test_answers_as_models_write_them(answer, places, is_readable):
    findings, readable = read_findings(answer)
    assert ([finding.place for finding in findings], readable) == (places, is_readable)


def test_nothing_is_spent_or_kept_where_there_is_nothing_to_review(farthing, branch):
    assert "Nothing to review" in farthing.scripted([], "review").out
    unknown = farthing.scripted([], "review", "mian", "--json")
    assert unknown.code == 2 and "No branch or commit mian" in unknown.result["reason"]
    assert farthing.sql("SELECT * FROM sessions") == []


def test_every_changed_file_is_shown_or_named(repo, context, tmp_path):
    for name in ("moved.py", "gone.py", "crlf.py", "run.sh"):
        repo.write(name, f"# {name}\nkept = 1\n")
    repo.write(".gitattributes", "*.py -diff\n")
    assert len(read_change(context.paths, None).files) == 5
    repo.commit()
    repo.git("mv", "moved.py", "né w.py")
    (repo.root / "gone.py").unlink()
    (repo.root / "run.sh").chmod(0o755)
    (repo.root / "link").symlink_to(tmp_path)
    repo.write("crlf.py", "\ufeff# crlf.py\r\nkept = 2\r\n")
    for name, content in {
        ".env": "swordfish",
        "logo.png": b"\0",
        "uv.lock": "x",
        "big.txt": "x" * 2**20,
    }.items():
        repo.write(name, content)

    change = read_change(context.paths, None)
    [part] = split_change(context.paths, change, 1000, str)
    text = "\n".join(part.lines)
    assert change.left_out.keys() == {".env", "logo.png", "uv.lock", "big.txt", "link"}
    assert " # crlf.py\n-kept = 1\n+2 kept = 2\n" in text
    for heading in ("gone.py (deleted)", "né w.py (renamed from moved.py)", "run.sh (now executable)"):
        assert f"=== {heading}" in text


def test_a_large_change_is_split_and_a_stop_keeps_what_was_found(farthing, repo, context):
    lines = [f"value_{number} = {number}" for number in range(1, 301)]
    repo.write("a.py", "\n".join(lines) + "\n")
    repo.write("b.js", "go();" * 1500)
    repo.write("z.py", "last = 1\n")
    texts = [
        "\n".join(part.lines)
        for part in split_change(context.paths, read_change(context.paths, None), 600, str)
    ]

    assert max(map(count_tokens, texts)) <= 600
    numbered = re.findall(r"^\+(\d+) (value.*)", "\n".join(texts), re.MULTILINE)
    assert numbered == [(str(number), line) for number, line in enumerate(lines, 1)]
    assert "go();" * 1500 in "".join(re.findall(r"^(?:\+1 )?([go();]+)$", "\n".join(texts), re.MULTILINE))

    script = ["a.py:2: low: Unused.", "No findings.", fail(401)]
    ran = farthing.scripted(script, "review", "--set", "read_tokens=2000", "--format", "json")
    report = json.loads(ran.out)
    assert "part 2 of" in ran.text(1) and "value_1 =" not in ran.text(1)
    assert (ran.code, len(report["findings"]), report["files"]) == (4, 1, ["a.py"])
    assert report["not_reviewed"].keys() == {"b.js", "z.py"}


def test_a_server_that_cuts_the_prompt_is_reported(farthing, repo):
    repo.write("a.py", "".join(f"value_{number} = {number}\n" for number in range(400)))
    ran = farthing.scripted([say("No findings.", usage=Usage(500, 3))], "review")
    assert "cut the prompt" in ran.err


def test_a_hook_guards_its_git_and_is_not_told_that_the_task_ends(farthing, branch):
    farthing.configure(HOOKS)
    ran = farthing.scripted([call("read_git", command="log"), "No findings."], "review", "base")
    assert ran.code == 0 and "Not the log." in ran.text() and len(ran.requests) == 2
